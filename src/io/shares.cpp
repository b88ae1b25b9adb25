#include "io/shares.hpp"

#include <algorithm>

namespace ferry::detail {
namespace {

bool is_split_into_rows(const selected_elements& array) noexcept {
  const axis& rows = array.shape.axes[point_rank - array.shape.rank];
  return rows.parts == array.shape.part_count() && rows.block == 0 && array.chosen.steps == point{1, 1, 1};
}

}  // namespace

file_share::file_share(const selected_elements& array, const element_storage& storage, std::size_t part)
    : reversed_from_(storage.is_fortran ? point_rank - array.shape.rank : point_rank - 1),
      file_extents_(reordered(array.chosen.counts)),
      is_own_(is_split_into_rows(array) && reversed_from_ == point_rank - 1 && storage.chunk == no_chunks) {
  box region = box::of_extents(file_extents_);
  const std::size_t parts = array.shape.part_count();
  const std::size_t element_size = array.shape.element_size;
  if (is_own_) {
    const std::size_t along = point_rank - array.shape.rank;
    const axis& rows = array.shape.axes[along];
    const std::size_t offset = array.chosen.offsets[along];
    const std::size_t first_row = rows.global({part, 0});
    region[along].begin = std::clamp(first_row, offset, offset + file_extents_[along]) - offset;
    region[along].end = std::clamp(first_row + rows.count(part), offset, offset + file_extents_[along]) - offset;
  }
  boxes_ = box_grid(region, storage.chunk, box_bytes_for(array.chosen.size() / parts * element_size) / element_size);
  const axis dealt = axis::split(boxes_.size(), is_own_ ? 1 : parts);
  first_ = dealt.global({is_own_ ? 0 : part, 0});
  end_ = first_ + dealt.count(is_own_ ? 0 : part);
}

std::uint64_t file_share::position_of(const box& elements) const noexcept {
  return elements.position_in(box::of_extents(file_extents_));
}

point file_share::reordered(point numbers) const noexcept {
  std::reverse(numbers.begin() + reversed_from_, numbers.end());
  return numbers;
}

std::vector<box> cut_into_slabs(const box& whole, const element_storage& storage, std::size_t element_size,
                                std::size_t most_slabs) {
  if (whole.empty()) return {};
  constexpr std::size_t least_stretch = 4096;
  const std::size_t rank = whole.rank();
  const std::span<const std::size_t> chunk = std::span(storage.chunk).last(rank);
  const std::size_t wanted = std::clamp<std::size_t>(whole.size() * element_size / least_box_bytes, 1, most_slabs);
  const auto chunks_along = [&](std::size_t along) { return (whole.extent(along) - 1) / chunk[along] + 1; };

  std::size_t best = 0;
  std::size_t count = 1;
  for (std::size_t of_array = 0; of_array < rank; ++of_array) {
    const std::size_t along = storage.is_fortran ? rank - 1 - of_array : of_array;
    const std::size_t possible = std::min(chunks_along(along), wanted);
    const std::size_t stretch = box(whole.axes().subspan(along)).size() * element_size / possible;
    if (possible <= count || stretch < least_stretch) continue;
    best = along;
    count = possible;
  }

  const axis dealt = axis::split(chunks_along(best), count);
  std::vector<box> slabs(count, whole);
  for (std::size_t number = 0; number < count; ++number) {
    index_interval& own = slabs[number][best];
    own.begin = dealt.global({number, 0}) * chunk[best];
    own.end = std::min(own.begin + dealt.count(number) * chunk[best], own.end);
  }
  return slabs;
}

}  // namespace ferry::detail
