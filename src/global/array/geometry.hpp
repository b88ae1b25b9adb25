#pragma once

#include <ferry/detail/base/box.hpp>
#include <ferry/detail/global/view.hpp>

namespace ferry::detail {

/// Where a part's elements lie in its memory, in bytes.
struct part_storage {
  std::size_t origin = 0;  ///< Of the first own element. The halo starts before it.
  point pitches{};
  std::size_t size = 0;
};

/// Which element of an array is where. The parts fill their grid row by row, and each stores its elements likewise.
struct geometry {
  /// A part's block starts with the word that says whether it is alive.
  static constexpr std::size_t header_size = max_global_alignment;

  /// Throws `ferry::error` if the layout does not fit that many targets, or the array fits no machine.
  static geometry plan(const array_request& wanted, const point& extents, std::size_t part_count);

  /// In one part.
  static geometry undivided(const point& extents, std::size_t element_size) noexcept;

  [[nodiscard]] point extents() const noexcept { return {axes[0].extent, axes[1].extent, axes[2].extent}; }
  [[nodiscard]] selection everything() const noexcept { return {.counts = extents()}; }
  [[nodiscard]] std::size_t part_count() const noexcept { return axes[0].parts * axes[1].parts * axes[2].parts; }

  [[nodiscard]] std::size_t part_at(const point& place) const noexcept {
    return (place[0] * axes[1].parts + place[1]) * axes[2].parts + place[2];
  }
  [[nodiscard]] point place_of(std::size_t part) const noexcept {
    return {part / axes[2].parts / axes[1].parts, part / axes[2].parts % axes[1].parts, part % axes[2].parts};
  }

  /// Without the halo.
  [[nodiscard]] point extents_of(std::size_t part) const noexcept;
  [[nodiscard]] part_storage storage_of(std::size_t part) const noexcept;

  std::size_t rank = point_rank;
  std::size_t element_size = 0;
  std::array<axis, point_rank> axes;
  std::size_t lead = header_size;  ///< The bytes of a block before its elements.
};

/// Those of elements that are stored row by row with no gaps.
point dense_pitches(const point& extents, std::size_t element_size) noexcept;

/// The same elements. The box must have three axes.
selection selection_of(const box& elements) noexcept;

}  // namespace ferry::detail
