#include <ferry/detail/device/cpu_loops.hpp>

#include "base/bits.hpp"
#include "base/machine.hpp"
#include "base/scope_exit.hpp"
#include "base/text.hpp"
#include "base/thread_context.hpp"
#include "device/cpu/borrowing_loop.hpp"
#include "device/cpu/core_share.hpp"
#include "device/cpu/loop_work.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <utility>

namespace ferry::detail {
namespace {

constinit std::atomic<int> core_share{0};
constinit std::atomic<bool> loop_threads_are_taken{false};
constinit loop_threads* own_loop_threads = nullptr;  ///< Not destroyed by `exit`, which a kernel may call.

/// Fails if another loop has them. Nested loops only read the flag, which they share.
bool try_take_loop_threads() noexcept {
  return !loop_threads_are_taken.load(std::memory_order_relaxed) &&
         !loop_threads_are_taken.exchange(true, std::memory_order_acquire);
}

void return_loop_threads() noexcept { loop_threads_are_taken.store(false, std::memory_order_release); }

std::size_t cores_for_loops() {
  int cores = core_share.load(std::memory_order_relaxed);
  if (cores == 0) core_share = cores = usable_cores();
  return index(cores);
}

void forget_loop_threads_after_fork() {
  own_loop_threads = nullptr;
  loop_threads_are_taken = false;
}

[[gnu::noinline]] loop_threads& make_loop_threads(std::size_t cores) {
  static const int hooked = pthread_atfork(nullptr, nullptr, forget_loop_threads_after_fork);
  static_cast<void>(hooked);
  delete std::exchange(own_loop_threads, nullptr);
  // A kernel that fits on the stack of its call must fit on the others too.
  const std::size_t least_stack = this_thread_context().running_fiber != nullptr ? stack_room() : 0;
  own_loop_threads = new loop_threads(cores, least_stack);
  return *own_loop_threads;
}

loop_threads& threads_for(std::size_t cores) {
  const bool are_enough = own_loop_threads != nullptr && own_loop_threads->ranges.size() >= cores;
  return are_enough ? *own_loop_threads : make_loop_threads(cores);
}

/// Not if the kernel's recent runs show that this one will be over before another core could help.
bool is_worth_borrowing(loop_size size, loop_history& history, std::size_t share) noexcept {
  if (!may_borrow_cores.load(std::memory_order_relaxed) || size.items <= share) return false;
  const std::uint64_t epoch = loop_timing_epoch.load(std::memory_order_relaxed);
  return std::atomic_ref(history.epoch).load(std::memory_order_relaxed) != epoch ||
         size.indices > std::atomic_ref(history.short_up_to).load(std::memory_order_relaxed);
}
[[gnu::noinline]] void run_on_threads(loop_size size, loop_history& history, loop_runner run, const void* body) {
  const std::size_t share = cores_for_loops();
  if (!try_take_loop_threads()) return run(body, {0, size.items});
  const scope_exit turn([] { return_loop_threads(); });
  const loop_work work(run, body);
  if (is_worth_borrowing(size, history, share) && cores_within_reach() > share) {
    run_borrowing(work, size, history, share, threads_for(cores_within_reach()));
  } else {
    const std::size_t count = std::min(size.items, share);
    const even_parts parts(size.items, count);  // One for each core.
    threads_for(share).team.run(count, [&work, parts](std::size_t number) noexcept { work.run(parts[number]); });
  }
  work.throw_any_error();
}

}  // namespace

void set_core_share(int cores) {
  core_share = cores;
  if (!try_take_loop_threads()) return;
  delete std::exchange(own_loop_threads, nullptr);
  return_loop_threads();
}

void run_parts(loop_size size, loop_history& history, loop_runner run, const void* body) {
  const bool has_one_core = core_share.load(std::memory_order_relaxed) == 1 && !is_worth_borrowing(size, history, 1);
  if (has_one_core || size.items == 1) return run(body, {0, size.items});
  run_on_threads(size, history, run, body);
}

void throw_negative_extent(long long extent) {
  throw make_error("a loop has an extent of ", extent, ". Use 0 or more");
}

void throw_oversized_shape() {
  throw make_error("a loop has 2^63 indices or more. Check its extents for an unsigned number that went below 0");
}

}  // namespace ferry::detail
