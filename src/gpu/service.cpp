#include "gpu/service.hpp"

#include "memory/service.hpp"

#include <algorithm>

namespace ferry::detail {

gpu_service::gpu_service(runtime_context& runtime)
    : directory(runtime.messages, runtime.settings, runtime.job.spreads_devices(runtime.settings.device_mapping),
                runtime.job.mpi != nullptr),
      peers_(runtime.peers),
      devices_(runtime.get<memory_service>().devices),
      calls_(runtime.get<call_service>()),
      stack_size_(runtime.settings.stack_size) {
  runtime.services.on<survey_process>(&device_directory::on_survey, &directory);
  runtime.services.on<list_devices>(&device_directory::on_list, &directory);
  calls_.device_at = std::bind_front(&gpu_service::server_of, this);
  runtime.progress.await_own_device = [this](const request& reply, const thread_context& thread) {
    server_of(reply.unit).await_answer(reply, thread);
  };
}

device_server& gpu_service::server_of(unit_number unit) {
  auto place = servers_.find(unit);
  if (place != servers_.end()) return place->second;
  own_device& served = devices_.at(unit);
  place =
      servers_.try_emplace(unit, peers_.own_target(unit), served, stack_size_, calls_.calls_in, calls_.calls_out).first;
  calls_.inboxes.push_back(&place->second.calls());
  return place->second;
}

bool gpu_service::idle() const noexcept {
  return std::all_of(servers_.begin(), servers_.end(), [](const auto& entry) { return entry.second.idle(); });
}

void gpu_service::stop() {
  directory.stop();
  for (auto& [unit, server] : servers_) server.stop();
}

}  // namespace ferry::detail
