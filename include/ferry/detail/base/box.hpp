#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <span>

namespace ferry::detail {

/// The indices from `begin` up to, but without, `end`.
struct index_interval {
  [[nodiscard]] std::size_t size() const noexcept { return end - begin; }
  bool operator==(const index_interval&) const = default;

  std::size_t begin;
  std::size_t end;
};

/// Elements of an array: an interval along each of its axes, the outermost first. Boxes that meet in one operation must
/// have the same rank, and its work grows with that rank.
class box {
 public:
  static constexpr std::size_t max_rank = 6;

  /// One of a single axis, with no elements.
  box() noexcept : axes_{} {}

  /// Of 1 to `max_rank` axes.
  box(std::initializer_list<index_interval> axes) noexcept : box(std::span(axes.begin(), axes.size())) {}
  explicit box(std::span<const index_interval> axes) noexcept : rank_(axes.size()) {
    // One loop of a fixed length, since g++ makes slow string instructions of zeroing and then copying.
    for (std::size_t axis = 0; axis < max_rank; ++axis) axes_[axis] = axis < rank_ ? axes[axis] : index_interval();
  }

  /// All of an array.
  static box of_extents(std::span<const std::size_t> extents) noexcept {
    box whole;
    whole.rank_ = extents.size();
    for (std::size_t axis = 0; axis < whole.rank_; ++axis) whole[axis].end = extents[axis];
    return whole;
  }

  [[nodiscard]] std::size_t rank() const noexcept { return rank_; }
  [[nodiscard]] std::span<const index_interval> axes() const noexcept { return {axes_.data(), rank_}; }
  index_interval& operator[](std::size_t axis) noexcept { return axes_[axis]; }
  const index_interval& operator[](std::size_t axis) const noexcept { return axes_[axis]; }
  [[nodiscard]] std::size_t extent(std::size_t axis) const noexcept { return axes_[axis].size(); }

  [[nodiscard]] std::size_t size() const noexcept {
    std::size_t product = extent(0);
    for (std::size_t axis = 1; axis < rank_; ++axis) product *= extent(axis);
    return product;
  }

  [[nodiscard]] bool empty() const noexcept {
    for (std::size_t axis = 0; axis < rank_; ++axis) {
      if (extent(axis) == 0) return true;
    }
    return false;
  }

  [[nodiscard]] bool contains(const box& inner) const noexcept {
    for (std::size_t axis = 0; axis < rank_; ++axis) {
      if (inner[axis].begin < axes_[axis].begin || inner[axis].end > axes_[axis].end) return false;
    }
    return true;
  }

  [[nodiscard]] bool overlaps(const box& other) const noexcept {
    for (std::size_t axis = 0; axis < rank_; ++axis) {
      if (axes_[axis].begin >= other[axis].end || other[axis].begin >= axes_[axis].end) return false;
    }
    return !empty() && !other.empty();
  }

  /// Of a box that overlaps this one.
  [[nodiscard]] box intersection_with(const box& other) const noexcept {
    box common = *this;
    for (std::size_t axis = 0; axis < rank_; ++axis) {
      if (other[axis].begin > common[axis].begin) common[axis].begin = other[axis].begin;
      if (other[axis].end < common[axis].end) common[axis].end = other[axis].end;
    }
    return common;
  }

  /// Whether its elements are next to each other when `outer` is stored row by row.
  [[nodiscard]] bool is_contiguous_in(const box& outer) const noexcept {
    bool repeats = false;
    for (std::size_t axis = 0; axis < rank_; ++axis) {
      if (repeats && extent(axis) != outer.extent(axis)) return empty();
      repeats = repeats || extent(axis) > 1;
    }
    return true;
  }

  /// How many elements of `outer` come before its first one, row by row.
  [[nodiscard]] std::size_t position_in(const box& outer) const noexcept {
    std::size_t position = axes_[0].begin - outer[0].begin;
    for (std::size_t axis = 1; axis < rank_; ++axis) {
      position = position * outer.extent(axis) + (axes_[axis].begin - outer[axis].begin);
    }
    return position;
  }

  /// The single element that so many others come before, row by row. It must exist.
  [[nodiscard]] box element_at(std::size_t position) const noexcept {
    box element = *this;
    for (std::size_t axis = rank_; axis-- != 0; position /= extent(axis)) {
      element[axis].begin += position % extent(axis);
      element[axis].end = element[axis].begin + 1;
    }
    return element;
  }

  bool operator==(const box& other) const noexcept {
    for (std::size_t axis = 0; axis < rank_; ++axis) {
      if (axes_[axis] != other[axis]) return false;
    }
    return true;
  }

 private:
  std::size_t rank_ = 1;
  std::array<index_interval, max_rank> axes_;
};

}  // namespace ferry::detail
