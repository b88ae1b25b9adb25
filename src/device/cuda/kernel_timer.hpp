#pragma once

#include "device/cuda/context.hpp"
#include "device/kernel/tracing.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>

namespace ferry::detail {

/// Times the kernels of one stream for the trace, between two events each. Thread-safe.
class kernel_timer {
 public:
  kernel_timer(const cuda_context& context, int ordinal) : context_(context), ordinal_(ordinal) {}

  /// `launch()` queues the kernel. The context must be current.
  template <class Launch>
  void time(const kernel_site& site, CUstream stream, Launch launch) {
    timed_kernel timed{site, now(), record_event(stream), nullptr};
    launch();
    timed.end = record_event(stream);
    const std::lock_guard lock(mutex_);
    running_.push_back(std::move(timed));
    has_running_ = true;
  }

  /// For a kernel that the CPU has waited for.
  void note(const kernel_site& site, time_point begin) const {
    trace_kernel({site, begin, now(), device::cuda, ordinal_});
  }

  /// Traces those that have ended. Each is taken to have begun as early as it could.
  void collect() {
    if (!has_running_) return;
    const auto current = context_.enter();
    const std::lock_guard lock(mutex_);
    while (!running_.empty() && context_.is_ready(context_.api.cuEventQuery(running_.front().end.get()))) {
      const timed_kernel& ended = running_.front();
      float milliseconds = 0;
      context_.check(context_.api.time_between(&milliseconds, ended.begin.get(), ended.end.get()), "time a kernel");
      const time_point begin = std::max(ended.launched, last_end_);
      last_end_ = begin + std::chrono::round<duration>(std::chrono::duration<float, std::milli>(milliseconds));
      trace_kernel({ended.site, begin, last_end_, device::cuda, ordinal_});
      running_.pop_front();
    }
    has_running_ = !running_.empty();
  }

 private:
  using owned_event = std::shared_ptr<CUevent_st>;

  struct timed_kernel {
    kernel_site site;
    time_point launched;
    owned_event begin;
    owned_event end;
  };

  owned_event record_event(CUstream stream) const {
    CUevent event = nullptr;
    context_.check(context_.api.cuEventCreate(&event, CU_EVENT_DEFAULT), "create an event");
    owned_event owned(event, context_.api.cuEventDestroy);
    context_.check(context_.api.cuEventRecord(event, stream), "record an event");
    return owned;
  }

  const cuda_context& context_;
  int ordinal_;
  std::mutex mutex_;
  std::deque<timed_kernel> running_;
  std::atomic<bool> has_running_{false};
  time_point last_end_{};
};

}  // namespace ferry::detail
