#pragma once

#include "global/random_layouts.hpp"
#include "support/job.hpp"

namespace layouts {

template <class T, std::size_t Rank>
std::vector<T> contents_of(const ferry::global_span<T, Rank>& array) {
  std::vector<T> elements(array.size());
  ferry::copy(array, elements);
  return elements;
}

/// On some of the targets in any layout, holding 1, 2, 3 and so on.
template <std::size_t Rank>
ferry::global_array<long, Rank> counting_array(chooser& choose, const indices<Rank>& extents) {
  ferry::global_array<long, Rank> array(choose.some_of(ferry::targets()), extents, choose.layout<Rank>());
  ferry::copy(counting(array.size()), array);
  return array;
}

template <std::size_t Rank>
ferry::global_span<long, Rank> slice_of(const ferry::global_span<long, Rank>& array, const strided_box<Rank>& part) {
  return array.slice(part.offsets, part.counts, part.steps);
}

/// Runs `check(chooser, rank)` with each rank as a constant.
template <class Check>
void for_seeds(unsigned count, Check check) {
  for (unsigned seed = 0; seed < count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    chooser choose(seed);
    check(choose, std::integral_constant<std::size_t, 1>());
    check(choose, std::integral_constant<std::size_t, 2>());
    check(choose, std::integral_constant<std::size_t, 3>());
  }
}

}  // namespace layouts
