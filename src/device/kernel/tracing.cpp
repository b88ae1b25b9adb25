#include "device/kernel/tracing.hpp"

#include "base/spin_lock.hpp"
#include "base/thread_context.hpp"

#include <mutex>

namespace ferry::detail {
namespace {

using kernel_recorder = std::function<void(const kernel_time&)>;

constinit spin_lock kernel_recorder_lock;
constinit kernel_recorder* own_kernel_recorder = nullptr;  ///< Not destroyed by `exit`, which a kernel may call.

}  // namespace

constinit std::atomic<bool> traces_kernels{false};

void trace_kernels_with(kernel_recorder recorder) {
  const std::lock_guard lock(kernel_recorder_lock);
  delete std::exchange(own_kernel_recorder, recorder ? new kernel_recorder(std::move(recorder)) : nullptr);
  traces_kernels = own_kernel_recorder != nullptr;
}

void trace_kernel(const kernel_time& taken) noexcept {
  const std::lock_guard lock(kernel_recorder_lock);
  if (own_kernel_recorder != nullptr) (*own_kernel_recorder)(taken);
}

/// A loop inside a kernel is part of that.
void kernel_scope::begin() noexcept {
  if (this_thread_context().kernel_failure == nullptr) start_ = now().time_since_epoch().count();
}

void kernel_scope::end() const noexcept { trace_kernel({site_, time_point(duration(start_)), now()}); }

}  // namespace ferry::detail
