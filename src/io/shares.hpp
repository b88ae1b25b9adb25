// Which elements of a file each target moves, and in what pieces. It is pure.
#pragma once

#include "global/array/pieces.hpp"
#include "io/box_grid.hpp"
#include "io/file/stored_array.hpp"

#include <vector>

namespace ferry::detail {

/// A target's share of a global array's file, as boxes in the file's own order of dimensions. Unless the file has
/// chunks, each box is one stretch of it. Where the array is split into rows as the file is, a target gets its own.
class file_share {
 public:
  file_share(const selected_elements& array, const element_storage& storage, std::size_t part);

  [[nodiscard]] std::size_t box_count() const noexcept { return end_ - first_; }
  [[nodiscard]] box box_at(std::size_t number) const noexcept { return boxes_[first_ + number]; }

  /// How many elements of the file come before a box.
  [[nodiscard]] std::uint64_t position_of(const box& elements) const noexcept;

  /// Whether the boxes lie in the part.
  [[nodiscard]] bool is_own() const noexcept { return is_own_; }

  /// Turns the array's order of dimensions into the file's, and back.
  [[nodiscard]] point reordered(point numbers) const noexcept;

 private:
  std::size_t reversed_from_;  ///< The first axis that the file has the other way round.
  point file_extents_;
  bool is_own_;
  box_grid boxes_;
  std::size_t first_ = 0;
  std::size_t end_ = 0;
};

/// Cuts the file of a graph's array into at most so many slabs of whole chunks, in the file's order of dimensions. It
/// cuts along the array's first axis where it can, as loops do, but not into short stretches of the file.
std::vector<box> cut_into_slabs(const box& whole, const element_storage& storage, std::size_t element_size,
                                std::size_t most_slabs);

}  // namespace ferry::detail
