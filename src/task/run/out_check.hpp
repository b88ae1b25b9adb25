// Finds what a task has left unwritten of its `out` slices.
#pragma once

#include <ferry/detail/task/task_messages.hpp>

#include <chrono>
#include <span>
#include <string>
#include <vector>

namespace ferry::detail {

/// Which of a task's views are `out` slices, and what to call them.
struct out_check_order {
  struct slice {
    std::size_t view;
    std::string array;
    std::vector<std::size_t> origin;  ///< In the array.
  };

  std::string task;
  std::vector<slice> slices;
};

/// Lasts for one run of a task, on the thread that runs it.
class out_check {
 public:
  out_check(const out_check_order& order, std::span<const task_view> views, bool is_on_device) noexcept;
  ~out_check();

  /// Before the function runs. `view` is one of the task's, and is left alone unless it is an `out` slice.
  void mark(const task_view& view, element_layout (*layout)());

  /// After it has returned. Throws `ferry::error`, which names the first part that it has not written.
  void verify();

  [[nodiscard]] std::chrono::nanoseconds time_taken() const noexcept { return time_taken_; }

 private:
  struct watched_slice;

  const out_check_order& order_;
  std::span<const task_view> views_;
  bool is_on_device_;
  std::vector<watched_slice> watched_;
  std::chrono::nanoseconds time_taken_{};
};

}  // namespace ferry::detail
