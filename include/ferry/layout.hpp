#pragma once

#include <ferry/detail/global/per_dimension.hpp>

#include <cstddef>

namespace ferry {

/// How a global array is spread over its targets. Each field takes one value for every dimension, as in `.halo = 1`,
/// or one for each, as in `.halo = {1, 0}`. By default each target has one block of whole rows.
template <std::size_t Rank = 1>
struct layout {
  /// How many targets there are along each dimension. They fill this grid row by row. ferry chooses the numbers that
  /// are 0, as evenly as it can: `{1, 0}` splits the columns, and `0` splits every dimension.
  detail::per_dimension<std::size_t, Rank> grid = detail::along_first_dimension<Rank>();

  /// With 0, each target has one block, and their sizes differ by at most one element. With any other number, blocks of
  /// that many elements are dealt out in turn, which is the block-cyclic layout.
  detail::per_dimension<std::size_t, Rank> block = 0;

  /// How many elements surround each part on both sides, for `team::exchange_halo` to fill. Needs a `block` of 0.
  detail::per_dimension<std::size_t, Rank> halo = 0;

  /// Whether the halo at one end of the array is filled from the other end. If not, it keeps what you write there.
  detail::per_dimension<bool, Rank> periodic = false;
};

}  // namespace ferry
