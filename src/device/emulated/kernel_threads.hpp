#pragma once

#include "base/time.hpp"
#include "device/cpu/thread_team.hpp"
#include "device/emulated/group_threads.hpp"
#include "device/emulated/guarded_memory.hpp"
#include "device/kernel/failure.hpp"

#include <ferry/detail/device/emulated_launch.hpp>

#include <atomic>
#include <optional>
#include <vector>

namespace ferry::detail {

/// How an emulated kernel is run. Runs that differ only in their memory call the same items on the same threads.
struct run_style {
  std::uint64_t seed = 0;  ///< Of the order, and of the cut into two halves.
  bool is_serial = false;
  bool in_other_order = false;  ///< Within groups.
  duration time_limit{};        ///< Of each thread, which is abandoned after that as if it had a fault. 0 for none.
  std::byte garbage = guarded_memory::garbage;  ///< In the scratch memory of groups.
};

/// What has happened in one or more runs.
struct run_outcome {
  [[nodiscard]] bool has_stopped() const noexcept { return stopped.load(std::memory_order_relaxed); }

  kernel_failure failure;
  std::atomic<bool> has_used_atomics{false};
  std::atomic<const char*> group_misuse{nullptr};
  std::atomic<bool> stopped{false};
  // The thread that has set `stopped` fills one of these.
  std::exception_ptr thrown;
  std::optional<const void*> fault;
};

/// The threads of an emulated GPU. One thread at a time may call it.
class kernel_threads {
 public:
  explicit kernel_threads(guarded_memory& memory);

  static std::size_t count();

  /// Runs half 0 or half 1 of a job's items, in a shuffled order. Each item is in one of them, at random.
  void run_half(const emulated_job& job, std::size_t half, const run_style& style, run_outcome& outcome);

 private:
  class half_run;

  guarded_memory& memory_;
  std::vector<group_threads> workers_;
  thread_team team_;
};

}  // namespace ferry::detail
