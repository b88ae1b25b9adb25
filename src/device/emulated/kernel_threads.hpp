#pragma once

#include "base/fiber/fiber.hpp"
#include "device/cpu/thread_team.hpp"
#include "device/emulated/guarded_memory.hpp"
#include "device/kernel/failure.hpp"

#include <ferry/detail/device/emulated_launch.hpp>

#include <array>
#include <atomic>
#include <optional>
#include <vector>

namespace ferry::detail {

/// How an emulated kernel is run. Runs that differ only in their memory call the same items on the same threads.
struct run_style {
  std::uint64_t seed = 0;  ///< Of the order, and of the cut into two halves.
  bool is_serial = false;
  bool has_one_thread_per_group = false;
  std::byte garbage = guarded_memory::garbage;  ///< In the scratch memory of groups.
};

/// What has happened in one or more runs.
struct run_outcome {
  [[nodiscard]] bool has_stopped() const noexcept { return stopped.load(std::memory_order_relaxed); }

  kernel_failure failure;
  std::atomic<bool> has_used_atomics{false};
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
  static constexpr std::size_t threads_per_group = 2;

  struct worker {
    std::array<std::unique_ptr<fiber>, threads_per_group> stacks;
    std::vector<std::byte> group_memory;
  };

  class half_run;

  guarded_memory& memory_;
  std::vector<worker> workers_;
  thread_team team_;
};

}  // namespace ferry::detail
