#include "task/service.hpp"

#include "gpu/service.hpp"
#include "memory/service.hpp"

namespace ferry::detail {

task_service::task_service(runtime_context& runtime)
    : owner(runtime.messages, runtime.progress, runtime.trace, runtime.get<memory_service>().buffers,
            runtime.get<memory_service>().hazards),
      steps_({runtime.messages, runtime.progress, runtime.trace, runtime.jobs, owner.buffers,
              std::bind_front(&gpu_service::server_of, &runtime.get<gpu_service>())},
             runtime.get<memory_service>().transfers, runtime.get<memory_service>().devices) {
  service_table& table = runtime.services;
  table.on<task_reports>(&graph_owner::on_reports, &owner);
  table.on<task_orders>([this](int source, task_orders head, reader& in) {
    steps_.on_orders(source, head, in);
    members_.send_forwarded();
  });
  table.on<task_signals>(&executor::on_signals, &steps_);
  table.on<forwarded_loop_orders>(&member_table::on_forwarded, &members_);
  table.on<loop_parcel>(&member_table::on_parcel, &members_);
  table.on<loop_progress>(&member_table::on_progress, &members_);
}

void task_service::on_loss(int rank) {
  members_.on_loss(rank);
  steps_.on_loss(rank);
  owner.on_loss(rank);
}

void task_service::stop() {
  owner.stop();
  members_.stop();
}

}  // namespace ferry::detail
