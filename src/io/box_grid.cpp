#include "io/box_grid.hpp"

#include <algorithm>

namespace ferry::detail {

std::size_t box_bytes_for(std::size_t share_bytes) noexcept {
  return std::clamp(share_bytes / 32, least_box_bytes, std::size_t{16} << 20U);
}

/// An axis grows only when those after it are whole.
box_grid::box_grid(const box& region, const chunk_shape& chunk, std::size_t most_elements) noexcept : region_(region) {
  if (region.empty()) return;
  constexpr std::size_t most_chunks = 1024;  // HDF5 takes some kilobytes for each.
  const std::size_t rank = region.rank();
  for (std::size_t along = 0; along < rank; ++along) {
    box_extents_[along] = std::min(chunk[chunk.size() - rank + along], region.extent(along));
  }
  const auto box_size = [&] { return box::of_extents(std::span(box_extents_).first(rank)).size(); };
  if (chunk != no_chunks && box_size() < most_elements / most_chunks) most_elements = box_size() * most_chunks;
  size_ = 1;
  for (std::size_t along = rank; along-- != 0;) {
    const std::size_t growth = std::max<std::size_t>(most_elements / box_size(), 1);
    box_extents_[along] = std::min(box_extents_[along] * growth, region.extent(along));
    boxes_along_[along] = (region.extent(along) - 1) / box_extents_[along] + 1;
    size_ *= boxes_along_[along];
    if (boxes_along_[along] != 1) most_elements = 0;
  }
}

box box_grid::operator[](std::size_t number) const noexcept {
  box found = region_;
  for (std::size_t along = region_.rank(); along-- != 0; number /= boxes_along_[along]) {
    found[along].begin = region_[along].begin + number % boxes_along_[along] * box_extents_[along];
    found[along].end = std::min(found[along].begin + box_extents_[along], region_[along].end);
  }
  return found;
}

}  // namespace ferry::detail
