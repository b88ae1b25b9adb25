// A region of a file, cut into boxes that are moved one at a time. It is pure.
#pragma once

#include "io/file/stored_array.hpp"

#include <ferry/detail/base/box.hpp>

#include <array>

namespace ferry::detail {

/// No share of a file, and no box of one, is made smaller to spread the work.
inline constexpr std::size_t least_box_bytes = std::size_t{64} << 10U;

/// Small beside a share, since it may have to be held twice, and large enough for a parallel file system.
std::size_t box_bytes_for(std::size_t share_bytes) noexcept;

/// The boxes hold whole chunks, at least one each. Without chunks, each is contiguous in the region.
class box_grid {
 public:
  /// With no boxes.
  box_grid() = default;
  box_grid(const box& region, const chunk_shape& chunk, std::size_t most_elements) noexcept;

  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// Row by row.
  [[nodiscard]] box operator[](std::size_t number) const noexcept;

 private:
  box region_;
  std::array<std::size_t, box::max_rank> box_extents_{};
  std::array<std::size_t, box::max_rank> boxes_along_{};
  std::size_t size_ = 0;
};

}  // namespace ferry::detail
