#include "global/service.hpp"

#include "global/owner_side.hpp"

namespace ferry::detail {

global_service::global_service(runtime_context& runtime) : writes(runtime), behind(runtime), teams(runtime) {
  runtime.services.on<access_elements>(serve_elements, std::ref(runtime));
  runtime.services.on<access_pattern>(serve_access, std::ref(runtime));
  runtime.services.on<run_errand_message>(
      [this](int source, run_errand_message head, reader& in) { behind.on_errand(source, head.request, in); });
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
  if (!behind.idle()) lines.emplace_back("for a copy, a save or a load of a global array");
}

}  // namespace ferry::detail
