#include "memory/service.hpp"

namespace ferry::detail {
namespace {

bool sends_device_memory(const runtime_context& runtime) {
  return runtime.job.mpi_is_cuda_aware && runtime.job.spreads_devices(runtime.settings.device_mapping);
}

}  // namespace

memory_service::memory_service(runtime_context& runtime)
    : devices(runtime.peers),
      buffers(*runtime.job.file, runtime.messages, devices),
      hazards([this](const resource& unused) { on_unused(unused); }),
      poison(runtime.messages),
      transfers(runtime.messages, buffers, devices, poison, runtime.trace, sends_device_memory(runtime)),
      copies(runtime.messages, runtime.progress, hazards, poison, transfers, runtime.trace) {
  service_table& table = runtime.services;
  table.on<allocate_block>(&buffer_allocator::on_allocate, &buffers);
  table.on<free_resource>(&memory_service::on_free, this);
  table.on<poison_update>(&poison_table::on_update, &poison);
  table.on<check_poison>(&poison_table::on_check, &poison);
  table.on<set_poison>(&poison_table::on_set, &poison);
  table.on<read_bytes>(&transfer_engine::on_read, &transfers);
  table.on<write_bytes>(&transfer_engine::on_write, &transfers);
  table.on<delegate_transfer>(&transfer_engine::on_delegate, &transfers);

  runtime.messages.on_failure = std::bind_front(&array_failures::on_failure, &hazards.failed_writers);
  if (sends_device_memory(runtime)) runtime.messages.device_for_mpi = [this] { return devices.device_for_mpi(); };
}

/// The owner of a poisoned buffer must hear, to forget that.
void memory_service::on_unused(const resource& dropped) {
  if (poison.may_be_poisoned(dropped)) return buffers.release(dropped);
  buffers.release_or_keep(dropped);
}

void memory_service::on_free(int source, const free_resource& order) {
  if ((order.unused.flags & resource::object) != 0) return release_object(order.unused.slot);
  poison.forget(order.unused);
  buffers.free_own(source, order.unused);
}

void memory_service::describe_pending(std::vector<std::string>& lines) const {
  if (!idle()) lines.emplace_back("for copies");
}

void memory_service::stop() {
  transfers.stop();
  devices.stop();
  buffers.stop();
}

}  // namespace ferry::detail
