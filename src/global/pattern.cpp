#include "global/pattern.hpp"

#include <algorithm>
#include <cstring>

namespace ferry::detail {
namespace {

/// Items of one size, evenly spaced on both sides.
struct item_row {
  const std::byte* from;
  std::size_t from_pitch;
  std::byte* to;
  std::size_t to_pitch;
  std::size_t count;
};

[[gnu::always_inline]] inline void copy_each(const item_row& row, std::size_t size) noexcept {
  for (std::size_t i = 0; i < row.count; ++i) {
    std::memcpy(row.to + i * row.to_pitch, row.from + i * row.from_pitch, size);
  }
}

void copy_row(item_row row, std::size_t size) noexcept {
  if (row.from_pitch == size && row.to_pitch == size) {
    size *= std::exchange(row.count, 1);
  }
  switch (size) {  // A constant size makes each copy one move.
    case 4:
      return copy_each(row, 4);
    case 8:
      return copy_each(row, 8);
    case 16:
      return copy_each(row, 16);
    default:
      return copy_each(row, size);
  }
}

class pattern_copier {
 public:
  pattern_copier(const pattern& source, const pattern& destination) noexcept
      : source_(source), destination_(destination), item_size_(source.element_size) {}

  void copy(const std::byte* from, std::byte* to) noexcept {
    // Inner axes that are contiguous on both sides only make the items larger.
    for (; last_axis_ != 0 && is_one_item(source_) && is_one_item(destination_); --last_axis_) {
      from += source_.stretches[last_axis_].front().offset;
      to += destination_.stretches[last_axis_].front().offset;
      item_size_ *= source_.stretches[last_axis_].front().count;
    }
    copy_along(0, from, to);
  }

 private:
  [[nodiscard]] bool is_one_item(const pattern& side) const noexcept {
    const std::vector<pattern::stretch>& stretches = side.stretches[last_axis_];
    return stretches.size() == 1 && (stretches.front().count == 1 || side.pitches[last_axis_] == item_size_);
  }

  void copy_along(std::size_t along, const std::byte* from, std::byte* to) const noexcept {
    for (std::size_t which = 0; which < source_.stretches[along].size(); ++which) {
      const pattern::stretch& stretch = source_.stretches[along][which];
      const item_row row{from + stretch.offset, source_.pitches[along],
                         to + destination_.stretches[along][which].offset, destination_.pitches[along], stretch.count};
      if (along == last_axis_) {
        copy_row(row, item_size_);
        continue;
      }
      for (std::size_t i = 0; i < row.count; ++i) {
        copy_along(along + 1, row.from + i * row.from_pitch, row.to + i * row.to_pitch);
      }
    }
  }

  const pattern& source_;
  const pattern& destination_;
  std::size_t item_size_;
  std::size_t last_axis_ = box_rank - 1;
};

}  // namespace

pattern pattern::of(const run_lists& runs, std::size_t matched_run::* side, const part_storage& storage,
                    const point& steps, std::size_t element_size) {
  pattern made{.stretches = {}, .element_size = element_size};
  // Each axis takes its share of the origin, so that no offset is negative.
  std::size_t origin_left = storage.origin;
  for (std::size_t along = box_rank; along-- != 0;) {
    const std::size_t pitch = storage.pitches[along];
    std::ptrdiff_t lowest = 0;
    for (const matched_run& run : runs[along]) lowest = std::min(lowest, static_cast<std::ptrdiff_t>(run.*side));
    const std::size_t shift = along == 0 ? origin_left : static_cast<std::size_t>(-lowest) * pitch;
    origin_left -= shift;
    made.pitches[along] = pitch * steps[along];
    made.stretches[along].reserve(runs[along].size());
    for (const matched_run& run : runs[along]) made.stretches[along].push_back({shift + run.*side * pitch, run.count});
  }
  return made;
}

pattern pattern::packed() const {
  pattern dense{stretches, dense_pitches(extents(), element_size), element_size};
  for (std::size_t along = 0; along < box_rank; ++along) {
    std::size_t offset = 0;
    for (stretch& each : dense.stretches[along]) {
      each.offset = std::exchange(offset, offset + each.count * dense.pitches[along]);
    }
  }
  return dense;
}

point pattern::extents() const noexcept {
  point counts{};
  for (std::size_t along = 0; along < box_rank; ++along) {
    for (const stretch& each : stretches[along]) counts[along] += each.count;
  }
  return counts;
}

std::size_t pattern::size() const noexcept {
  const point counts = extents();
  return counts[0] * counts[1] * counts[2] * element_size;
}

bool pattern::fits_in(std::size_t block_size) const noexcept {
  if (element_size > block_size) return false;
  std::size_t room = block_size - element_size;
  for (std::size_t along = 0; along < box_rank; ++along) {
    std::size_t furthest = 0;
    for (const stretch& each : stretches[along]) {
      const std::size_t pitch = std::max<std::size_t>(pitches[along], 1);
      if (each.count == 0 || each.offset > room || each.count - 1 > (room - each.offset) / pitch) return false;
      furthest = std::max(furthest, each.offset + (each.count - 1) * pitches[along]);
    }
    room -= furthest;
  }
  return true;
}

void copy_elements(const std::byte* from, const pattern& source, std::byte* to, const pattern& destination) noexcept {
  pattern_copier(source, destination).copy(from, to);
}

}  // namespace ferry::detail
