#include "base/backoff.hpp"

#include <sched.h>

#include <algorithm>

namespace ferry::detail {

void backoff::read_clock() noexcept {
  const time_point present = now();
  if (idle_for_ == 0ns) idle_since_ = present;
  idle_for_ = std::max<duration>(present - idle_since_, 1ns);
}

void backoff::yield(thread_context& thread) noexcept {
  constexpr duration two_context_switches = 1200ns;
  constexpr duration time_slice = 500us;

  const time_point before = now();
  sched_yield();
  const time_point after = now();
  // Next to a thread that computes, a sleeper is woken at once, but a yielder waits for the end of a time slice.
  const bool lost_a_slice = after - before > time_slice;
  if (lost_a_slice) thread.no_yield_until = after + 20ms;
  thread.shares_core = after - before > two_context_switches && !lost_a_slice;
}

}  // namespace ferry::detail
