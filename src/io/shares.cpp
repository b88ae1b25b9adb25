#include "io/shares.hpp"

#include <algorithm>

namespace ferry::detail {
namespace {

/// Small beside a share, since it may have to be held twice, and large enough for a parallel file system.
std::size_t box_bytes_for(std::size_t share_bytes) noexcept {
  return std::clamp(share_bytes / 32, std::size_t{64} << 10U, std::size_t{16} << 20U);
}

bool is_split_into_rows(const selected_elements& array) noexcept {
  const axis& rows = array.shape.axes[point_rank - array.shape.rank];
  return rows.parts == array.shape.part_count() && rows.block == 0 && array.chosen.steps == point{1, 1, 1};
}

}  // namespace

file_share::file_share(const selected_elements& array, const element_storage& storage, std::size_t part)
    : reversed_from_(storage.is_fortran ? point_rank - array.shape.rank : point_rank - 1),
      file_extents_(reordered(array.chosen.counts)),
      is_own_(is_split_into_rows(array) && reversed_from_ == point_rank - 1 && storage.chunk == point{1, 1, 1}),
      region_(box::of_extents(file_extents_)) {
  const std::size_t parts = array.shape.part_count();
  const std::size_t element_size = array.shape.element_size;
  if (is_own_) {
    const std::size_t along = point_rank - array.shape.rank;
    const axis& rows = array.shape.axes[along];
    const std::size_t offset = array.chosen.offsets[along];
    const std::size_t first_row = rows.global({part, 0});
    region_[along].begin = std::clamp(first_row, offset, offset + file_extents_[along]) - offset;
    region_[along].end = std::clamp(first_row + rows.count(part), offset, offset + file_extents_[along]) - offset;
  }
  if (region_.empty()) return;
  choose_boxes(storage.chunk, box_bytes_for(array.chosen.size() / parts * element_size) / element_size);
  const axis dealt = axis::split(boxes_along_[0] * boxes_along_[1] * boxes_along_[2], is_own_ ? 1 : parts);
  first_ = dealt.global({is_own_ ? 0 : part, 0});
  end_ = first_ + dealt.count(is_own_ ? 0 : part);
}

/// Whole chunks, and an axis grows only when those after it are whole.
void file_share::choose_boxes(const point& chunk, std::size_t most_elements) noexcept {
  constexpr std::size_t most_chunks = 1024;  // HDF5 takes some kilobytes for each.
  for (std::size_t along = 0; along < point_rank; ++along) {
    box_extents_[along] = std::min(chunk[along], region_.extent(along));
  }
  const auto box_size = [this] { return box::of_extents(box_extents_).size(); };
  if (chunk != point{1, 1, 1} && box_size() < most_elements / most_chunks) most_elements = box_size() * most_chunks;
  for (std::size_t along = point_rank; along-- != 0;) {
    const std::size_t growth = std::max<std::size_t>(most_elements / box_size(), 1);
    box_extents_[along] = std::min(box_extents_[along] * growth, region_.extent(along));
    boxes_along_[along] = (region_.extent(along) - 1) / box_extents_[along] + 1;
    if (boxes_along_[along] != 1) most_elements = 0;
  }
}

box file_share::box_at(std::size_t number) const noexcept {
  box found = region_;
  number += first_;
  for (std::size_t along = point_rank; along-- != 0; number /= boxes_along_[along]) {
    found[along].begin = region_[along].begin + number % boxes_along_[along] * box_extents_[along];
    found[along].end = std::min(found[along].begin + box_extents_[along], region_[along].end);
  }
  return found;
}

std::uint64_t file_share::position_of(const box& elements) const noexcept {
  return elements.position_in(box::of_extents(file_extents_));
}

point file_share::reordered(point numbers) const noexcept {
  std::reverse(numbers.begin() + reversed_from_, numbers.end());
  return numbers;
}

}  // namespace ferry::detail
