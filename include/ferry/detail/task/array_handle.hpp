// Arrays as the runtime sees them: untyped, and of three dimensions.
#pragma once

#include <ferry/detail/base/coordinates.hpp>
#include <ferry/detail/base/shared_handle.hpp>

#include <cstddef>

namespace ferry::detail {

struct array_part {
  shared_handle array;
  box where;
};

[[noreturn]] void throw_bad_array_slice(const array_part& of, std::size_t rank, const point& offsets,
                                        const point& counts);

inline box slice_of(const array_part& whole, std::size_t rank, const point& offsets, const point& counts) {
  box part;
  for (std::size_t axis = 0; axis < box_rank; ++axis) {
    const std::size_t extent = whole.where.extent(axis);
    if (offsets[axis] > extent || counts[axis] > extent - offsets[axis])
      throw_bad_array_slice(whole, rank, offsets, counts);
    part.begin[axis] = whole.where.begin[axis] + offsets[axis];
    part.end[axis] = part.begin[axis] + counts[axis];
  }
  return part;
}

}  // namespace ferry::detail
