// Regular sets of elements in a block of memory, and copies between them.
#pragma once

#include "global/geometry.hpp"

#include <span>
#include <vector>

namespace ferry::detail {

/// Along one axis, `count` elements to copy, starting at these indices within two parts. Those of a halo may be
/// negative, and wrap.
struct matched_run {
  std::size_t from;
  std::size_t to;
  std::size_t count;
};

using run_lists = std::array<std::span<const matched_run>, box_rank>;

/// The elements at every combination of one place on each axis. An element's offset is the sum of those places.
struct pattern {
  struct stretch {
    std::uint64_t offset;
    std::uint64_t count;
  };

  /// One side of `runs`, whose elements are `steps` apart in that part.
  static pattern of(const run_lists& runs, std::size_t matched_run::* side, const part_storage& storage,
                    const point& steps, std::size_t element_size);

  /// The same stretches, with no gaps and from offset 0.
  [[nodiscard]] pattern packed() const;

  [[nodiscard]] point extents() const noexcept;

  /// The bytes of its elements.
  [[nodiscard]] std::size_t size() const noexcept;

  [[nodiscard]] bool fits_in(std::size_t block_size) const noexcept;

  std::array<std::vector<stretch>, box_rank> stretches;
  point pitches{};  ///< From one place of a stretch to the next.
  std::size_t element_size = 0;
};

/// The patterns must have stretches of the same counts.
void copy_elements(const std::byte* from, const pattern& source, std::byte* to, const pattern& destination) noexcept;

}  // namespace ferry::detail
