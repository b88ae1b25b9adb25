#pragma once

#include <array>
#include <cstddef>

namespace ferry::detail {

/// Planes, rows and columns. An array of fewer dimensions has a single plane, or a single row too.
inline constexpr std::size_t box_rank = 3;
using point = std::array<std::size_t, box_rank>;

/// The elements from `begin` up to, but without, `end`.
struct box {
  [[nodiscard]] std::size_t extent(std::size_t axis) const noexcept { return end[axis] - begin[axis]; }
  [[nodiscard]] std::size_t size() const noexcept { return extent(0) * extent(1) * extent(2); }

  [[nodiscard]] bool contains(const box& inner) const noexcept {
    for (std::size_t axis = 0; axis < box_rank; ++axis) {
      if (inner.begin[axis] < begin[axis] || inner.end[axis] > end[axis]) return false;
    }
    return true;
  }

  [[nodiscard]] bool overlaps(const box& other) const noexcept {
    for (std::size_t axis = 0; axis < box_rank; ++axis) {
      if (begin[axis] >= other.end[axis] || other.begin[axis] >= end[axis]) return false;
    }
    return size() != 0 && other.size() != 0;
  }

  /// Whether its elements are next to each other when `outer` is stored row by row.
  [[nodiscard]] bool is_contiguous_in(const box& outer) const noexcept {
    const bool has_whole_rows = extent(2) == outer.extent(2);
    if (size() == 0 || extent(0) == 1) return size() == 0 || extent(1) == 1 || has_whole_rows;
    return has_whole_rows && extent(1) == outer.extent(1);
  }

  bool operator==(const box&) const = default;

  point begin{};
  point end{};
};

}  // namespace ferry::detail
