#pragma once

#include "task/plan/interval_map.hpp"

#include <ferry/detail/base/box.hpp>

#include <algorithm>
#include <type_traits>
#include <utility>

namespace ferry::detail {

/// Of boxes that overlap.
inline box intersection_of(box one, const box& other) noexcept {
  for (std::size_t axis = 0; axis < box_rank; ++axis) {
    one.begin[axis] = std::max(one.begin[axis], other.begin[axis]);
    one.end[axis] = std::min(one.end[axis], other.end[axis]);
  }
  return one;
}

/// A `State` for every element of an array, kept once for each box of elements that have been used alike.
/// The planes are cut into intervals, each of which holds the cuts of its rows, and those the cuts of their columns.
template <class State>
class region_map {
 public:
  explicit region_map(const box& whole)
      : planes_(whole.end[0], row_map(whole.end[1], column_map(whole.end[2], State()))) {
    if (whole.end[0] == 1) only_plane_ = &planes_.first_value();
    if (whole.end[0] == 1 && whole.end[1] == 1) only_row_ = &only_plane_->first_value();
  }
  region_map(const region_map&) = delete;
  region_map& operator=(const region_map&) = delete;
  ~region_map() = default;

  /// Calls `visitor(state, part)` for parts that make up `where` exactly. `where` must not be empty.
  /// States move, so the visitor must neither keep a reference to one nor use this map.
  template <class Visitor>
  void visit(const box& where, Visitor visitor) {
    walk<true>(where, visitor);
  }

  /// The same for a visitor that changes nothing. It gets the parts that overlap `where`, whole and uncut.
  template <class Visitor>
  void look(const box& where, Visitor visitor) {
    walk<false>(where, visitor);
  }

  [[nodiscard]] std::size_t part_count() const noexcept { return parts_; }

  /// If it has been cut finely, calls `simplify(state)` on all parts, and joins the neighbours that are then equal.
  template <class Simplifier>
  void compact_if_due(Simplifier simplify) {
    constexpr std::size_t many_per_visit = 32;
    const bool has_grown = parts_ > std::max(many_parts_, 2 * parts_after_compacting_);
    const bool is_slow = parts_visited_ > many_per_visit * visits_ && parts_visited_ > 16 * parts_;
    if (!has_grown && !is_slow) return;
    if (has_grown) make_room_if_recut();
    compact(planes_, simplify);
    parts_ = parts_after_compacting_ = count_parts(planes_);
    visits_ = parts_visited_ = 0;
  }

 private:
  using column_map = interval_map<State>;
  using row_map = interval_map<column_map>;

  /// Joining parts that are cut again on the next sweep is wasted, unlike joining those behind a sliding window.
  /// Parts that far outnumber the visits are not the slices of a sweep, but where slices cross.
  void make_room_if_recut() noexcept {
    constexpr std::size_t most_parts = std::size_t{1} << 20U;
    if (cuts_behind_ > parts_ / 16 && visits_ > parts_ / 128) many_parts_ = std::min(4 * many_parts_, most_parts);
    cuts_behind_ = 0;
    compacted_up_to_ = furthest_cut_;
  }

  template <bool Cuts, class Visitor>
  void walk(const box& where, Visitor& visitor) {
    box part = where;
    ++visits_;
    if (only_row_ != nullptr) return walk_axis<Cuts, 2>(*only_row_, where, part, visitor);
    if (only_plane_ != nullptr) return walk_axis<Cuts, 1>(*only_plane_, where, part, visitor);
    walk_axis<Cuts, 0>(planes_, where, part, visitor);
  }

  template <bool Cuts, std::size_t Axis, class Value, class Visitor>
  void walk_axis(interval_map<Value>& intervals, const box& where, box& part, Visitor& visitor) {
    const auto visit_interval = [&](auto& current) {
      part.begin[Axis] = current.begin;
      part.end[Axis] = current.end;
      if constexpr (Axis + 1 == box_rank) {
        ++parts_visited_;
        visitor(static_cast<std::conditional_t<Cuts, State&, const State&>>(current.value), std::as_const(part));
      } else {
        walk_axis<Cuts, Axis + 1>(current.value, where, part, visitor);
      }
    };
    if constexpr (!Cuts) return intervals.look(where.begin[Axis], where.end[Axis], visit_interval);
    const auto count_cut = [&](Value& copied) { note_cut(count_parts(copied), where); };
    intervals.visit(where.begin[Axis], where.end[Axis], visit_interval, count_cut);
  }

  void note_cut(std::size_t added_parts, const box& wanted) noexcept {
    parts_ += added_parts;
    if (wanted.begin < compacted_up_to_) cuts_behind_ += added_parts;
    furthest_cut_ = std::max(furthest_cut_, wanted.begin);
  }

  static std::size_t count_parts(State& /*state*/) { return 1; }

  template <class Value>
  static std::size_t count_parts(interval_map<Value>& cuts) {
    std::size_t count = 0;
    cuts.for_each_value([&count](Value& each) { count += count_parts(each); });
    return count;
  }

  template <class Simplifier>
  static void compact(State& state, Simplifier& simplify) {
    simplify(state);
  }

  template <class Value, class Simplifier>
  static void compact(interval_map<Value>& cuts, Simplifier& simplify) {
    cuts.for_each_value([&simplify](Value& each) { compact(each, simplify); });
    cuts.join_equal_neighbours();
  }

  interval_map<row_map> planes_;
  row_map* only_plane_ = nullptr;  ///< Null if there are several, like the next.
  column_map* only_row_ = nullptr;
  std::size_t parts_ = 1;
  std::size_t parts_after_compacting_ = 1;
  std::size_t many_parts_ = 32'768;
  point furthest_cut_{};
  point compacted_up_to_{};
  std::size_t cuts_behind_ = 0;
  std::size_t visits_ = 0;
  std::size_t parts_visited_ = 0;
};

}  // namespace ferry::detail
