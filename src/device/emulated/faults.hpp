// What happens when a thread touches the closed memory of an emulated GPU, or a kernel touches what it must not.
#pragma once

#include "base/thread_context.hpp"
#include "base/time.hpp"
#include "device/emulated/guarded_memory.hpp"

#include <atomic>
#include <functional>
#include <optional>

namespace ferry::detail {

/// Has the faults in one device's memory handled while it lives. A thread that runs no kernel of that device is let in
/// too, since a handler cannot throw, but that is noted.
class fault_watch {
 public:
  explicit fault_watch(guarded_memory& watched);
  fault_watch(const fault_watch&) = delete;
  fault_watch& operator=(const fault_watch&) = delete;
  ~fault_watch();

  /// That of the device whose memory it is, or null. Thread-safe.
  static fault_watch* of(const void* address) noexcept;

  guarded_memory& memory;
  std::atomic<std::size_t> queued_work{0};  ///< The device keeps it up to date.

  /// What `queued_work` was at the first such touch.
  std::atomic<std::size_t> queued_at_intrusion{no_intrusion};
  static constexpr std::size_t no_intrusion = ~std::size_t{0};
  std::atomic<const fiber*> intruder{nullptr};  ///< Null if it ran on none.
};

/// Other libraries replace it at any time, so call this before each use. Any other fault goes to the handler that it
/// has displaced. Thread-safe.
void install_fault_handler();

/// Runs part of a kernel. If that touches anything that is closed, but for `memory`, it is abandoned, and the result is
/// the address. That is null for one that the processor cannot even form. A division by zero or a trap ends it too.
std::optional<const void*> run_guarded(guarded_memory& memory, const std::function<void()>& part);

/// Once the calling thread has computed for that long, each `run_guarded` on it soon ends as if it had a fault.
class cpu_time_limit {
 public:
  /// 0 is none.
  explicit cpu_time_limit(duration limit) noexcept;
  cpu_time_limit(const cpu_time_limit&) = delete;
  cpu_time_limit& operator=(const cpu_time_limit&) = delete;
  ~cpu_time_limit();

 private:
  int timer_ = -1;
};

struct fault_guard;

/// For a fiber within `run_guarded`, while it is suspended.
class guard_pause {
 public:
  guard_pause() noexcept;
  guard_pause(const guard_pause&) = delete;
  guard_pause& operator=(const guard_pause&) = delete;
  ~guard_pause();

 private:
  fault_guard* paused_;
};

}  // namespace ferry::detail
