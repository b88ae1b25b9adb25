#pragma once

#include "base/work_queue.hpp"
#include "device/accelerator.hpp"
#include "runtime/process_table.hpp"

#include <map>

namespace ferry::detail {

/// One of this process's devices. Thread-safe.
struct own_device {
  own_device(const process_table& peers, unit_number unit);

  accelerator hardware;
  work_queue slow_work{"ferry-gpu-alloc"};  ///< Each has its own, since its driver may wait for a long kernel.
};

/// The devices of this process that the job has used. Needs the runtime's lock, except where noted.
class device_table {
 public:
  explicit device_table(const process_table& peers) : peers_(peers) {}

  /// Adds it if it is new. The result lasts as long as the runtime.
  own_device& at(unit_number unit);
  [[nodiscard]] bool empty() const noexcept { return devices_.empty(); }
  /// The first open device whose memory MPI can take, or null.
  [[nodiscard]] device_driver* device_for_mpi();

  /// Without the lock, once the job has ended.
  void stop();

 private:
  const process_table& peers_;
  std::map<unit_number, own_device> devices_;
};

}  // namespace ferry::detail
