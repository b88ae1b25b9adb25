// The cores that this process's loops may use: its own share, and those that other targets lend while they sleep.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace ferry::detail {

class mapping;

/// Sets how many cores are this process's own, and ends the threads of earlier loops. With 0, as before a runtime
/// starts, loops use all that are usable.
void set_core_share(int cores);
std::size_t own_cores();

// A machine has one table in shared memory, in which each target says how many cores it is using. Those with the same
// affinity mask are neighbours, and borrow what the others leave. No entry waits for another, so any may die.

/// For a job of that many processes.
std::size_t core_table_size(int processes);

/// For a target, once it is bound and before any call is made. It starts with its cores lent.
void join_core_table(mapping table, int processes, int rank, int share);

/// Guarded by the runtime's lock, as are the two functions that change it.
inline constinit bool cores_are_lent = false;

/// For the thread that runs calls: before it sleeps, and before it runs one if `cores_are_lent`.
void lend_cores() noexcept;
void take_cores_back() noexcept;

/// Frees the cores of a process that has died, its own and those that it had borrowed.
void free_cores_of(int rank) noexcept;

/// False if there is never anything to borrow.
inline constinit std::atomic<bool> may_borrow_cores{false};

/// A loop that has proved too short to balance or borrow for is not timed again while this stays the same.
inline constinit std::atomic<std::uint64_t> loop_timing_epoch{1};

/// Call it a few times a second, since the cost of a kernel may change.
inline void time_loops_anew() noexcept { loop_timing_epoch.fetch_add(1, std::memory_order_relaxed); }

// The rest is for the one loop that has this process's threads.

/// How many cores this target and its neighbours have together; 0 if it never borrows. Call it first.
std::size_t cores_within_reach();

/// Negative when their owners want borrowed cores back.
int idle_cores() noexcept;

/// Returns how many it got.
std::size_t borrow_cores(std::size_t most) noexcept;
void return_cores(std::size_t count) noexcept;

}  // namespace ferry::detail
