#include "memory/device_table.hpp"

#include "gpu/device_server.hpp"

#include <algorithm>

namespace ferry::detail {

device_table::device_table(engine& runtime, std::size_t stack_size) : engine_(runtime), stack_size_(stack_size) {}

device_table::~device_table() = default;

device_server& device_table::at(unit_number unit) {
  if (unit == cpu_unit || unit > last_unit) throw_corrupt("it names no device");
  if (const auto found = servers_.find(unit); found != servers_.end()) return *found->second;
  return *servers_.emplace(unit, std::make_unique<device_server>(engine_, unit, stack_size_)).first->second;
}

bool device_table::idle() const noexcept {
  return std::all_of(servers_.begin(), servers_.end(), [](const auto& entry) { return entry.second->idle(); });
}

device_driver* device_table::open_cuda_device() const {
  for (const auto& [unit, server] : servers_) {
    if (back_end_of(kind_of(unit)).suits_gpu_aware_mpi && server->hardware.is_open()) return &server->hardware.driver();
  }
  return nullptr;
}

void device_table::stop() {
  for_each([](device_server& server) { server.stop(); });
}

}  // namespace ferry::detail
