#include "gpu/service.hpp"

#include "call/service.hpp"
#include "memory/service.hpp"

#include <algorithm>

namespace ferry::detail {

gpu_service::gpu_service(runtime_context& runtime)
    : directory(runtime.messages, runtime.job.spreads_devices(runtime.settings.device_mapping),
                runtime.job.mpi != nullptr),
      runtime_(runtime) {
  runtime.services.on<survey_process>(&device_directory::on_survey, &directory);
  runtime.services.on<list_devices>(&device_directory::on_list, &directory);
  runtime.get<call_service>().device_at = std::bind_front(&gpu_service::server_of, this);
  runtime.progress.await_own_device = [this](const request& reply, const thread_context& thread) {
    server_of(reply.unit).await_answer(reply, thread);
  };
}

device_server& gpu_service::server_of(unit_number unit) {
  if (const auto found = servers_.find(unit); found != servers_.end()) return found->second;
  auto& memory = runtime_.get<memory_service>();
  auto& calls = runtime_.get<call_service>();
  const device_server::parts parts{runtime_.messages, runtime_.progress, runtime_.ending, runtime_.trace,
                                   memory.poison,     calls.calls_out,   calls.calls_in};
  own_device& served = memory.devices.at(unit);
  const target self = runtime_.peers.own_target(unit);
  device_server& started = servers_.try_emplace(unit, self, served, runtime_.settings.stack_size, parts).first->second;
  calls.devices.push_back(&started);
  return started;
}

bool gpu_service::idle() const noexcept {
  return std::all_of(servers_.begin(), servers_.end(), [](const auto& entry) { return entry.second.idle(); });
}

void gpu_service::stop() {
  directory.stop();
  for (auto& [unit, server] : servers_) server.stop();
}

}  // namespace ferry::detail
