#pragma once

#include <ferry/detail/task/box.hpp>

#include <algorithm>
#include <iterator>
#include <map>
#include <type_traits>
#include <utility>

namespace ferry::detail {

/// A `State` for every element of an array, kept once for each box of elements that have been used alike.
///
/// Each axis is cut into intervals, and each interval holds the cuts of the next axis. Finding a box near the one
/// before takes constant time, and any other logarithmic time.
template <class State>
class region_map {
 public:
  explicit region_map(const box& whole) : whole_(whole) {}

  /// Calls `visitor(state, part)` for parts that make up `where` exactly. `where` must not be empty.
  template <class Visitor>
  void visit(const box& where, Visitor visitor) {
    box part;
    ++visits_;
    visit_axis(root_, where, part, visitor);
  }

  [[nodiscard]] std::size_t part_count() const noexcept { return parts_; }

  /// If it has been cut finely, calls `simplify(state)` on all parts, and joins the neighbours that are then equal.
  template <class Simplifier>
  void tidy_if_due(Simplifier simplify) {
    constexpr std::size_t many_parts = 32'768;
    constexpr std::size_t many_per_visit = 32;
    const bool has_grown = parts_ > std::max(many_parts, 2 * parts_after_tidying_);
    const bool is_slow = parts_visited_ > 16 * parts_ && parts_visited_ > many_per_visit * visits_;
    if (!has_grown && !is_slow) return;
    tidy(root_, simplify);
    parts_ = parts_after_tidying_ = count_parts(root_);
    visits_ = parts_visited_ = 0;
  }

 private:
  template <std::size_t Axis>
  struct axis {
    using value = std::conditional_t<Axis + 1 == box_rank, State, axis<Axis + 1>>;
    using interval_map = std::map<std::size_t, value>;

    axis() : intervals{{0, value()}} {}
    axis(const axis& other) : intervals(other.intervals) {}
    axis& operator=(const axis&) = delete;
    ~axis() = default;
    bool operator==(const axis& other) const { return intervals == other.intervals; }

    /// The interval that holds `position`.
    typename interval_map::iterator find(std::size_t position) {
      constexpr int nearby = 4;
      for (int steps = 0; steps < nearby; ++steps) {
        if (finger->first > position) {
          --finger;
          continue;
        }
        if (finger->first == position) return finger;
        const auto next = std::next(finger);
        if (next == intervals.end() || next->first > position) return finger;
        finger = next;
      }
      return finger = std::prev(intervals.upper_bound(position));
    }

    interval_map intervals;  ///< By where each starts.
    typename interval_map::iterator finger = intervals.begin();
  };

  template <std::size_t Axis, class Visitor>
  void visit_axis(axis<Axis>& cuts, const box& where, box& part, Visitor& visitor) {
    const std::size_t limit = where.end[Axis];
    auto& intervals = cuts.intervals;
    auto current = cuts.find(where.begin[Axis]);
    if (current->first != where.begin[Axis]) current = cut(intervals, current, where.begin[Axis]);
    while (true) {
      auto next = intervals.size() == 1 ? intervals.end() : std::next(current);
      const std::size_t end = next != intervals.end() ? next->first : whole_.end[Axis];
      if (end > limit) next = cut(intervals, current, limit);
      part.begin[Axis] = current->first;
      part.end[Axis] = std::min(end, limit);
      if constexpr (Axis + 1 == box_rank) {
        ++parts_visited_;
        visitor(current->second, std::as_const(part));
      } else {
        visit_axis(current->second, where, part, visitor);
      }
      if (end >= limit) return;
      current = next;
    }
  }

  template <class Intervals>
  auto cut(Intervals& intervals, typename Intervals::iterator whole, std::size_t position) {
    parts_ += count_parts(whole->second);
    return intervals.emplace_hint(std::next(whole), position, whole->second);
  }

  static std::size_t count_parts(const State& /*state*/) { return 1; }

  template <std::size_t Axis>
  static std::size_t count_parts(const axis<Axis>& cuts) {
    if (Axis + 1 == box_rank) return cuts.intervals.size();
    std::size_t count = 0;
    for (const auto& [start, value] : cuts.intervals) count += count_parts(value);
    return count;
  }

  template <class Simplifier>
  static void tidy(State& state, Simplifier& simplify) {
    simplify(state);
  }

  template <std::size_t Axis, class Simplifier>
  static void tidy(axis<Axis>& cuts, Simplifier& simplify) {
    cuts.finger = cuts.intervals.begin();
    for (auto current = cuts.finger; current != cuts.intervals.end();) {
      tidy(current->second, simplify);
      const bool repeats = current != cuts.finger && std::prev(current)->second == current->second;
      current = repeats ? cuts.intervals.erase(current) : std::next(current);
    }
  }

  box whole_;
  axis<0> root_;
  std::size_t parts_ = 1;
  std::size_t parts_after_tidying_ = 1;
  std::size_t visits_ = 0;
  std::size_t parts_visited_ = 0;
};

}  // namespace ferry::detail
