#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <utility>
#include <vector>

namespace ferry::detail {

/// Cuts the positions from 0 up to an end into intervals, each with a value. Finding a position near the one before
/// takes constant time, and any other logarithmic time.
///
/// Neighbours lie side by side in short runs, since a sweep over more tiles than the cache holds must stream.
template <class Value>
class interval_map {
 public:
  struct interval {
    bool operator==(const interval&) const = default;

    std::size_t begin;
    std::size_t end;
    Value value;
  };

  interval_map(std::size_t end, Value value) { append({0, end, std::move(value)}); }

  bool operator==(const interval_map& other) const {
    cursor theirs;
    for (cursor own; own.run != runs_.size(); own = after(own), theirs = other.after(theirs)) {
      if (!(at(own) == other.at(theirs))) return false;
    }
    return true;
  }

  /// Calls `visitor(interval)` for the intervals that make up `begin` to `end` exactly. It cuts those that reach
  /// further, and calls `note_cut(value)` before each cut.
  template <class Visitor, class CutObserver>
  void visit(std::size_t begin, std::size_t end, Visitor visitor, CutObserver note_cut) {
    cursor here = find(begin);
    if (at(here).begin != begin) here = after(cut(here, begin, note_cut));
    for (;; here = after(here)) {
      if (at(here).end > end) here = cut(here, end, note_cut);
      interval& current = at(here);
      visitor(current);
      if (current.end == end) return;
    }
  }

  /// Calls `visitor(interval)` for the intervals that overlap `begin` to `end`, and cuts none.
  template <class Visitor>
  void look(std::size_t begin, std::size_t end, Visitor visitor) {
    for (cursor here = find(begin);; here = after(here)) {
      visitor(at(here));
      if (at(here).end >= end) return;
    }
  }

  template <class Visitor>
  void for_each_value(Visitor visitor) {
    for (interval_run& neighbours : runs_) {
      for (interval& each : neighbours) visitor(each.value);
    }
  }

  void join_equal_neighbours() {
    if (runs_.size() == 1 && runs_.front().size() == 1) return;
    finger_ = {};
    for (interval_run& neighbours : std::exchange(runs_, {})) {
      for (interval& each : neighbours) {
        if (!runs_.empty() && runs_.back().back().value == each.value) {
          runs_.back().back().end = each.end;
        } else {
          append(std::move(each));
        }
      }
      neighbours = interval_run();
    }
  }

 private:
  using interval_run = std::vector<interval>;
  static constexpr std::size_t longest_run = 64;

  struct cursor {
    std::size_t run = 0;
    std::size_t index = 0;
  };

  [[nodiscard]] interval& at(cursor here) noexcept { return runs_[here.run][here.index]; }
  [[nodiscard]] const interval& at(cursor here) const noexcept { return runs_[here.run][here.index]; }

  [[nodiscard]] cursor after(cursor here) const noexcept {
    const interval_run& neighbours = runs_[here.run];
    if (&neighbours[here.index] == &neighbours.back()) return {here.run + 1, 0};
    return {here.run, here.index + 1};
  }

  [[nodiscard]] cursor before(cursor here) const noexcept {
    if (here.index == 0) return {here.run - 1, runs_[here.run - 1].size() - 1};
    return {here.run, here.index - 1};
  }

  cursor find(std::size_t position) noexcept {
    constexpr int nearby = 6;
    cursor here = finger_;
    for (int steps = 0; steps < nearby; ++steps) {
      const interval& current = at(here);
      if (position >= current.begin && position < current.end) return finger_ = here;
      here = position < current.begin ? before(here) : after(here);
    }
    return finger_ = search(position);
  }

  [[nodiscard]] cursor search(std::size_t position) const noexcept {
    const auto end_of = [](const interval_run& neighbours) { return neighbours.back().end; };
    const auto holder = std::ranges::upper_bound(runs_, position, {}, end_of);
    const auto found = std::ranges::upper_bound(*holder, position, {}, &interval::end);
    return {static_cast<std::size_t>(holder - runs_.begin()), static_cast<std::size_t>(found - holder->begin())};
  }

  /// Returns the part before `position`. The other gets a copy of the value.
  template <class CutObserver>
  [[gnu::noinline]] cursor cut(cursor whole, std::size_t position, CutObserver& note_cut) {
    note_cut(at(whole).value);
    if (runs_[whole.run].size() == longest_run) whole = halve_run(whole);
    interval rest = at(whole);
    rest.begin = at(whole).end = position;
    interval_run& neighbours = runs_[whole.run];
    neighbours.insert(neighbours.begin() + static_cast<std::ptrdiff_t>(whole.index + 1), std::move(rest));
    return whole;
  }

  /// Halves the run that `kept` is in, and returns where that interval is then.
  cursor halve_run(cursor kept) {
    constexpr std::size_t half = longest_run / 2;
    interval_run& full = runs_[kept.run];
    interval_run second_half(std::make_move_iterator(full.begin() + half), std::make_move_iterator(full.end()));
    full.erase(full.begin() + half, full.end());
    runs_.insert(runs_.begin() + static_cast<std::ptrdiff_t>(kept.run + 1), std::move(second_half));
    finger_ = kept.index < half ? kept : cursor{kept.run + 1, kept.index - half};
    return finger_;
  }

  void append(interval&& last) {
    if (runs_.empty() || runs_.back().size() == longest_run) runs_.emplace_back();
    runs_.back().push_back(std::move(last));
  }

  std::vector<interval_run> runs_;  ///< None is empty.
  cursor finger_;
};

}  // namespace ferry::detail
