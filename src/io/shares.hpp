// Which elements of a file each target moves, and in what pieces. It is pure.
#pragma once

#include "global/array/pieces.hpp"
#include "io/file/stored_array.hpp"

namespace ferry::detail {

/// A target's share of a file, as boxes in the file's own order of dimensions. Unless the file has chunks, each box is
/// one stretch of it. Where the array is split into rows as the file is, a target gets its own.
class file_share {
 public:
  file_share(const selected_elements& array, const element_storage& storage, std::size_t part);

  [[nodiscard]] std::size_t box_count() const noexcept { return end_ - first_; }
  [[nodiscard]] box box_at(std::size_t number) const noexcept;

  /// How many elements of the file come before a box.
  [[nodiscard]] std::uint64_t position_of(const box& elements) const noexcept;

  /// Whether the boxes lie in the part.
  [[nodiscard]] bool is_own() const noexcept { return is_own_; }

  /// Turns the array's order of dimensions into the file's, and back.
  [[nodiscard]] point reordered(point numbers) const noexcept;

 private:
  void choose_boxes(const point& chunk, std::size_t most_elements) noexcept;

  std::size_t reversed_from_;  ///< The first axis that the file has the other way round.
  point file_extents_;
  bool is_own_;
  box region_;
  point box_extents_{};
  point boxes_along_{};
  std::size_t first_ = 0;
  std::size_t end_ = 0;
};

}  // namespace ferry::detail
