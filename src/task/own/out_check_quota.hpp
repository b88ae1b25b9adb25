// The owner's side of the check that a task writes all of its `out` slices.
#pragma once

#include "task/messages.hpp"

#include <string>

namespace ferry::detail {

/// Picks the runs of one function that are checked. It goes by the order of submission, and so not by placement.
class out_check_quota {
 public:
  /// Returns whether the task is checked, and counts it if so.
  bool admit(const step& task) noexcept { return !is_spent() && count(task); }

  /// After a checked run has failed, so that a function with a fault is never let through.
  void renew() noexcept { *this = {}; }

 private:
  static constexpr std::size_t least_runs = 4;
  static constexpr std::size_t most_runs = 256;
  static constexpr std::size_t most_bytes = std::size_t{16} << 20U;

  [[nodiscard]] bool is_spent() const noexcept {
    return runs_ >= most_runs || (runs_ >= least_runs && bytes_ >= most_bytes);
  }

  /// False if the task has nothing to write.
  bool count(const step& task) noexcept;

  std::size_t runs_ = 0;
  std::size_t bytes_ = 0;
};

/// Appends the task's `out_check_order`.
void put_out_check(record_batch& orders, const step& task, std::string name);

}  // namespace ferry::detail
