#pragma once

#include "base/doorbell.hpp"
#include "base/scope_exit.hpp"
#include "base/spin_lock.hpp"
#include "base/thread_context.hpp"
#include "base/time.hpp"

#include <algorithm>

namespace ferry::detail {

/// How long a thread that polls for something that rings no bell sleeps between polls. A nap is a share of the time
/// that it has found nothing, so what it waits for is seen late by at most that share.
struct nap_policy {
  [[nodiscard]] constexpr duration after(duration idle) const { return std::clamp(idle / share, shortest, longest); }

  duration shortest;
  duration longest;
  int share = 8;
};

/// Paces a thread that polls and finds nothing: it spins, then yields, then says that it is time to sleep.
/// A thread that shares its core skips the spinning, which would only hold up the process that it waits for.
class backoff {
 public:
  /// Call when a poll found work.
  void reset() noexcept {
    polls_ = 0;
    idle_for_ = 0ns;
  }

  /// Whether to poll again at once. Cheap enough for every turn of a polling loop.
  bool keep_spinning(const thread_context& thread) noexcept {
    if (++polls_ % polls_per_clock_reading != 0 && !thread.shares_core && idle_for_ < spin_time) return true;
    read_clock();
    return idle_for_ < spin_time && !thread.shares_core && !thread.expects_long_wait;
  }

  /// A process that works in step with others stays awake for longer: if it is late, they all are, and sleep in turn.
  [[nodiscard]] bool time_to_sleep(const thread_context& thread, bool is_in_step = false) const noexcept {
    return idle_for_ >= (is_in_step ? yield_time_in_step : yield_time) || idle_since_ < thread.no_yield_until ||
           thread.expects_long_wait;
  }

  /// Yields, and learns from how long that took whether the core is shared.
  static void yield(thread_context& thread) noexcept;

  [[nodiscard]] duration idle_for() const noexcept { return idle_for_; }

 private:
  static constexpr unsigned polls_per_clock_reading = 16;
  static constexpr duration spin_time = 20us;
  static constexpr duration yield_time = 200us;
  static constexpr duration yield_time_in_step = 10ms;

  void read_clock() noexcept;

  unsigned polls_ = 0;
  time_point idle_since_{};
  duration idle_for_{};
};

/// For a scope, has this thread sleep as soon as it is idle: its wait will be long, and others need the core.
/// It does nothing in a job, whose thread goes on to other work.
inline auto expect_long_wait(bool is_long) noexcept {
  thread_context& thread = this_thread_context();
  const bool applies = is_long && thread.running_fiber == nullptr;
  if (applies) thread.expects_long_wait = true;
  return scope_exit([&thread, applies] {
    if (applies) thread.expects_long_wait = false;
  });
}

/// Returns once `is_ready()`. Whoever makes that true must then ring `bell`.
template <class Ready>
void spin_then_sleep(doorbell& bell, Ready is_ready) {
  if (is_ready()) return;
  thread_context& thread = this_thread_context();
  for (backoff pace; !is_ready();) {
    if (pace.keep_spinning(thread)) {
      cpu_relax();
    } else if (!pace.time_to_sleep(thread)) {
      backoff::yield(thread);
    } else if (const doorbell::ticket ticket = bell.arm(); !is_ready()) {
      bell.sleep(ticket, duration::max());
    }
  }
}

}  // namespace ferry::detail
