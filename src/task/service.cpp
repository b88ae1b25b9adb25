#include "task/service.hpp"

#include "gpu/service.hpp"
#include "memory/service.hpp"

namespace ferry::detail {

task_service::task_service(runtime_context& runtime)
    : owner(runtime.messages, runtime.progress, runtime.trace, runtime.get<memory_service>().buffers,
            runtime.get<memory_service>().hazards),
      steps_(runtime, {runtime.messages, runtime.progress, runtime.trace, runtime.jobs, owner.buffers,
                       std::bind_front(&gpu_service::server_of, &runtime.get<gpu_service>())}) {
  service_table& table = runtime.services;
  table.on<task_reports>(&graph_owner::on_reports, &owner);
  table.on<task_orders>(&executor::on_orders, &steps_);
  table.on<task_signals>(&executor::on_signals, &steps_);
  table.on<task_parcel>([this](int source, task_parcel head, reader& in) { steps_.on_parcel(source, head.owner, in); });
}

void task_service::on_loss(int rank) {
  steps_.on_loss(rank);
  owner.on_loss(rank);
}

void task_service::stop() {
  owner.stop();
  steps_.stop();
}

}  // namespace ferry::detail
