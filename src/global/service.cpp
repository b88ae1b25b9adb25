#include "global/service.hpp"

#include "call/service.hpp"
#include "memory/service.hpp"

namespace ferry::detail {

global_service::global_service(runtime_context& runtime)
    : messages(runtime.messages),
      writes(messages, runtime.progress),
      arrays(messages, runtime.progress, runtime.get<memory_service>().buffers.cpu(),
             runtime.get<memory_service>().transfers, writes, runtime.job.mpi != nullptr),
      background(messages, runtime.get<memory_service>().hazards),
      teams(messages) {
  cpu_device& memory = runtime.get<memory_service>().buffers.cpu();
  runtime.services.on<access_elements>(serve_elements, std::ref(messages), std::ref(memory));
  background.serve<check_room>(runtime.services, [&memory](int /*sender*/, check_room asked, const auto& /*none*/) {
    memory.require_room(asked.bytes, "a global array's parts");
  });
  background.serve<fill_part>(runtime.services, [this](int /*sender*/, fill_part /*order*/, const auto& views) {
    arrays.fill_own_part(views.at(0), views.at(1));
  });
  teams.register_messages(runtime.services);
  runtime.get<call_service>().await_writes = std::bind_front(&write_batches::await_all, &writes);
}

void global_service::on_runtime_end() {
  ++access_epoch;
  writes.on_runtime_end();
}

void global_service::on_loss(int rank) {
  ++access_epoch;
  teams.on_loss(rank);
}

/// The progress thread needs no rule of this layer's: with another node in the job it looks every few milliseconds, and
/// otherwise often enough for the teams.
duration global_service::progress() {
  writes.send_all();
  teams.progress();
  return duration::max();
}

void global_service::describe_pending(std::vector<std::string>& lines) const {
  teams.describe_pending(lines);
  if (!background.idle()) lines.emplace_back("for a copy, a save or a load of a global array");
}

}  // namespace ferry::detail
