// The tasks that move one box of a graph's array to or from a file. They run on any kind of target, and each has the
// box as its one slice.
#pragma once

#include "io/service.hpp"

#include <ferry/detail/task/task_messages.hpp>

#include <vector>

namespace ferry::detail {

/// Which elements of which file, in the file's order of dimensions.
struct file_box {
  file_job job;
  std::vector<std::size_t> file_extents;
  std::vector<index_interval> elements;
};

/// Takes a `file_box`, and writes its slice there.
struct write_box {
  static constexpr use_mode mode = use_mode::in;
  static void run(incoming_call& call);
};

/// Takes a `file_box`, and fills its slice from there.
struct read_box {
  static constexpr use_mode mode = use_mode::out;
  static void run(incoming_call& call);
};

/// Returns the bytes of its slice, row by row. A graph's `read` would leave a copy of them on the owner's node.
struct return_box {
  static constexpr use_mode mode = use_mode::in;
  static void run(incoming_call& call);
};

template <class Task>
struct box_task_handler {
  static constexpr handler entry{handler::expected_mark, Task::run, type_of<Task>, type_of<Task>, __FILE__, false};
  static inline const handler_registration registration{entry};
};

}  // namespace ferry::detail
