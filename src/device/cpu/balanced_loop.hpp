// A loop whose threads take over each other's indices. It takes idle cores while it lasts, and gives them back when
// their owners wake.
#pragma once

#include "device/cpu/core_share.hpp"
#include "device/cpu/loop_work.hpp"
#include "device/cpu/thread_team.hpp"

#include <atomic>
#include <cstddef>
#include <vector>

namespace ferry::detail {

/// The items that one member of such a loop starts on. The others help with them when they have finished theirs.
struct alignas(128) loop_range {
  std::atomic<std::size_t> next{0};
  std::size_t end = 0;
};

/// What the loops of a process take turns to use.
struct loop_threads {
  /// For loops on up to `cores` cores. The member beyond those watches for idle ones.
  loop_threads(std::size_t cores, std::size_t least_stack)
      : team("ferry-loop", cores + 1, least_stack), ranges(cores) {}

  thread_team team;
  std::vector<loop_range> ranges;
};

/// Less than this does not repay waking a thread.
inline constexpr duration least_work_per_core = 10us;

/// Runs the loop on `share` cores and on any that it can borrow, and notes in `history` how long it took.
/// There must be more items than `share`, and `threads` must have room for `cores_within_reach()`.
void run_balanced(const loop_work& work, loop_size size, loop_history& history, std::size_t share,
                  loop_threads& threads) noexcept;

}  // namespace ferry::detail
