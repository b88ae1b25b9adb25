// Cuts a copy between any two layouts into pieces that each go from one part to one part. It is pure.
#pragma once

#include "global/array/geometry.hpp"
#include "memory/strided_layout.hpp"

#include <functional>
#include <optional>

namespace ferry::detail {

/// Along one axis, `count` elements to copy, starting at these indices within two parts. Those of a halo may be
/// negative, and wrap.
struct matched_run {
  std::size_t from;
  std::size_t to;
  std::size_t count;
};
using run_lists = std::array<std::span<const matched_run>, point_rank>;

/// One side of `runs`, whose elements are `steps` apart in that part. Only an axis with one run may start below 0.
strided_layout layout_of(const run_lists& runs, std::size_t matched_run::* side, const part_storage& storage,
                         const point& steps, std::size_t element_size);

struct selected_elements {
  const geometry& shape;
  selection chosen;
};

struct piece {
  std::size_t from_part;
  std::size_t to_part;
  run_lists runs;
};

/// Visits pieces of at most `most_elements`, which cover each element once: all, or those that go to `only_to_part`.
/// The selections must have the same counts. It needs memory for a piece, not for the copy.
void for_each_piece(const selected_elements& from, const selected_elements& to, std::optional<std::size_t> only_to_part,
                    std::size_t most_elements, const std::function<void(const piece&)>& visit);

}  // namespace ferry::detail
