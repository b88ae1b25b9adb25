#include "memory/device_table.hpp"

#include "base/text.hpp"
#include "device/back_ends.hpp"

#include <ferry/detail/message/stream.hpp>

namespace ferry::detail {
namespace {

device_label label_for(const process_table& peers, target self) {
  std::string name =
      concat("target ", self.id(), " (", title_of(self.kind()), ", on ", peers.info(peers.own_rank()).host_name, ")");
  return {name, [self, name](const std::string& fate) {
            return std::make_exception_ptr(target_lost(self, concat("ferry: ", name, " ", fate)));
          }};
}

}  // namespace

own_device::own_device(const process_table& peers, unit_number unit)
    : hardware(kind_of(unit), ordinal_of(unit), label_for(peers, peers.own_target(unit))) {}

own_device& device_table::at(unit_number unit) {
  runtime_lock.assert_held();
  if (unit == cpu_unit || unit > last_unit) throw_corrupt("it names no device");
  return devices_.try_emplace(unit, peers_, unit).first->second;
}

device_driver* device_table::device_for_mpi() {
  for (auto& [unit, each] : devices_) {
    if (back_end_of(kind_of(unit)).suits_gpu_aware_mpi && each.hardware.is_open()) return &each.hardware.driver();
  }
  return nullptr;
}

void device_table::stop() {
  for (auto& [unit, each] : devices_) {
    each.slow_work.stop();
    each.hardware.stop();
  }
}

}  // namespace ferry::detail
