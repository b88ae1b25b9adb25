#pragma once

#include <ferry/detail/base/box.hpp>

#include <cstddef>
#include <span>
#include <vector>

namespace ferry::detail {

/// A set of numbers, such as the positions of some elements in their array, row by row. It serves for boxes and for
/// scattered elements alike. An operation takes time in the number of runs.
class index_set {
 public:
  index_set() = default;
  explicit index_set(index_interval run) { append(run); }

  /// From runs in any order, which may overlap.
  static index_set of_runs(std::vector<index_interval> runs);

  /// The positions of a box within `whole`.
  static index_set of_box(const box& part, const box& whole);

  /// The run must not begin before the last one does.
  void append(index_interval run);
  void append(const box& part, const box& whole);

  [[nodiscard]] std::span<const index_interval> runs() const noexcept { return runs_; }
  [[nodiscard]] bool empty() const noexcept { return runs_.empty(); }
  [[nodiscard]] std::size_t size() const noexcept;
  [[nodiscard]] bool contains(std::size_t number) const noexcept { return overlaps({number, number + 1}); }
  [[nodiscard]] bool overlaps(index_interval run) const noexcept;

  /// From its first number to its last.
  [[nodiscard]] index_interval bounds() const noexcept {
    return empty() ? index_interval{} : index_interval{runs_.front().begin, runs_.back().end};
  }

  // For positions within `whole`.
  [[nodiscard]] std::vector<box> boxes(const box& whole) const;
  [[nodiscard]] box bounding_box(const box& whole) const;

  friend index_set operator|(const index_set& one, const index_set& other);
  friend index_set operator&(const index_set& one, const index_set& other);
  friend index_set operator-(const index_set& one, const index_set& other);
  index_set& operator|=(const index_set& other) { return other.empty() ? *this : *this = *this | other; }
  index_set& operator-=(const index_set& other) { return other.empty() ? *this : *this = *this - other; }
  bool operator==(const index_set&) const = default;

  void serialize(auto& archive) { archive(runs_); }

 private:
  std::vector<index_interval> runs_;  ///< Ascending, with gaps between them.
};

/// The smallest box that holds both. Either may be empty.
box hull_of(const box& one, const box& other) noexcept;
index_interval hull_of(index_interval one, index_interval other) noexcept;

}  // namespace ferry::detail
