// Cuts a copy between any two layouts into pieces that each go from one part to one part. It is pure.
#pragma once

#include "global/pattern.hpp"

#include <functional>
#include <optional>

namespace ferry::detail {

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
