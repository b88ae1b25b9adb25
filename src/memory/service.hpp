#pragma once

#include "device/cpu/scratch_pool.hpp"
#include "memory/buffer_copies.hpp"
#include "runtime/context.hpp"

#include <functional>

namespace ferry::detail {

/// A process's buffers, and the copies between them.
class memory_service final : public service {
 public:
  explicit memory_service(runtime_context& runtime);

  void supervise() override {
    buffers.trim();
    trim_cpu_scratch();
  }
  [[nodiscard]] bool needs_polling() const noexcept override { return !idle(); }
  void describe_pending(std::vector<std::string>& lines) const override;
  [[nodiscard]] bool idle() const noexcept override { return copies.idle() && transfers.idle(); }
  void stop() override;

  device_table devices;
  buffer_allocator buffers;
  hazard_tracker hazards;
  poison_table poison;
  transfer_engine transfers;
  buffer_copies copies;
  /// Set by the layer of remote objects, whose handles are dropped as those of buffers are.
  std::function<void(std::uint64_t slot)> release_object;
  /// Set by the layer of calls: holds memory until the work of the running call or task, if any, is done.
  std::function<void(pinned_region)> keep_for_running_call;

 private:
  void on_unused(const resource& dropped);
  void on_free(int source, const free_resource& order);
};

}  // namespace ferry::detail
