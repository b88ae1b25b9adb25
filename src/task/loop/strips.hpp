// How the cores of one target share a part that adds to arrays, as the targets share the loop. It is pure.
#pragma once

#include "task/loop/member_plan.hpp"

#include <vector>

namespace ferry::detail {

/// Some layers of a part, for one core.
struct strip {
  box indices;
  box inside;  ///< Those of them that add to nothing but what is in place. It has the same extents but for the first.

  /// By array: elements that no earlier strip or part adds to. Additions to others wait until all strips have run.
  std::vector<index_interval> in_place;
};

/// Whether any index may add to any element, in any order, as to a histogram. Each of several strips then adds to a
/// table of its own.
bool is_table(const loop_description& loop, std::size_t array) noexcept;

/// At most one for each core. There are fewer if the part is small, or if too many additions would wait.
std::vector<strip> cut_into_strips(const member_plan& plan, std::size_t cores);

}  // namespace ferry::detail
