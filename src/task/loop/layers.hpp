// A part is cut along its first axis into *layers*. Knowing roughly what each touches is enough to tell the inside of a
// mesh from its rim. It is all pure.
#pragma once

#include "task/loop/footprint.hpp"

#include <vector>

namespace ferry::detail {

std::size_t layer_count(const box& part) noexcept;

/// The indices of some layers that follow each other.
box indices_of_layers(const box& part, index_interval layers) noexcept;

/// What a scattered footprint names for one part.
struct named_rows {
  index_set all;
  std::vector<index_interval> by_layer{};  ///< From the first to the last. Empty if that is not known.
};

/// For each layer, the positions in its array from the first to the last that a footprint touches.
std::vector<index_interval> reach_by_layer(const loop_description& loop, const footprint& used, const box& part,
                                           const named_rows& rows);

/// The elements of an index array that each layer uses. If the layers cannot be told apart, there is only one set.
std::vector<index_set> entries_by_layer(const loop_description& loop, const footprint& indices, const box& part,
                                        const named_rows& rows);

/// The longest run among those layers that all pass the test.
template <class Test>
index_interval longest_run_of(index_interval layers, Test passes) {
  index_interval longest{layers.begin, layers.begin};
  index_interval latest = longest;
  for (std::size_t layer = layers.begin; layer != layers.end; ++layer) {
    latest = {passes(layer) ? latest.begin : layer + 1, layer + 1};
    if (latest.size() > longest.size()) longest = latest;
  }
  return longest;
}

}  // namespace ferry::detail
