#include "task/loop/index_set.hpp"

#include <algorithm>
#include <utility>

namespace ferry::detail {
namespace {

using run_iterator = std::span<const index_interval>::iterator;

/// The first run from `next` on that ends after `number`. It is quick both for the very next and for a distant one.
run_iterator first_past(run_iterator next, run_iterator end, std::size_t number) noexcept {
  for (int nearby = 0; nearby < 4; ++nearby, ++next) {
    if (next == end || next->end > number) return next;
  }
  return std::ranges::upper_bound(next, end, number, {}, &index_interval::end);
}

/// The largest box that starts at `run.begin` and lies within the run.
box first_box_of(index_interval run, const box& whole) noexcept {
  box first = whole.element_at(run.begin);
  std::size_t layer = 1;
  for (std::size_t axis = whole.rank(); axis-- != 0;) {
    first[axis].end = std::min(whole[axis].end, first[axis].begin + run.size() / layer);
    if (first[axis] != whole[axis]) break;
    layer *= whole.extent(axis);
  }
  return first;
}

template <class Visitor>
void for_each_box_of(index_interval run, const box& whole, Visitor visit) {
  while (run.size() != 0) {
    const box next = first_box_of(run, whole);
    visit(next);
    run.begin += next.size();
  }
}

bool try_to_extend(box& earlier, const box& later) noexcept {
  const box both = hull_of(earlier, later);
  if (both.size() != earlier.size() + later.size()) return false;
  earlier = both;
  return true;
}

}  // namespace

index_interval hull_of(index_interval one, index_interval other) noexcept {
  if (one.size() == 0) return other;
  if (other.size() == 0) return one;
  return {std::min(one.begin, other.begin), std::max(one.end, other.end)};
}

box hull_of(const box& one, const box& other) noexcept {
  if (one.empty()) return other;
  box both = one;
  for (std::size_t axis = 0; axis < one.rank() && !other.empty(); ++axis) both[axis] = hull_of(one[axis], other[axis]);
  return both;
}

index_set index_set::of_runs(std::vector<index_interval> runs) {
  std::ranges::sort(runs, {}, &index_interval::begin);
  index_set all;
  for (const index_interval& each : runs) all.append(each);
  return all;
}

index_set index_set::of_box(const box& part, const box& whole) {
  index_set all;
  all.append(part, whole);
  return all;
}

void index_set::append(index_interval run) {
  if (run.begin >= run.end) return;
  if (!runs_.empty() && run.begin <= runs_.back().end) {
    runs_.back().end = std::max(runs_.back().end, run.end);
  } else {
    runs_.push_back(run);
  }
}

void index_set::append(const box& part, const box& whole) {
  if (part.empty()) return;
  std::size_t first_of_run = part.rank() - 1;  // The axes from here on make up one run.
  std::size_t length = part.extent(first_of_run);
  while (first_of_run != 0 && part[first_of_run] == whole[first_of_run]) length *= part.extent(--first_of_run);
  for (std::size_t done = 0, size = part.size(); done < size; done += length) {
    const std::size_t start = part.element_at(done).position_in(whole);
    append({start, start + length});
  }
}

std::size_t index_set::size() const noexcept {
  std::size_t count = 0;
  for (const index_interval& each : runs_) count += each.size();
  return count;
}

bool index_set::overlaps(index_interval run) const noexcept {
  const auto next = std::ranges::upper_bound(runs_, run.begin, {}, &index_interval::end);
  return run.size() != 0 && next != runs_.end() && next->begin < run.end;
}

/// The rows of a few boxes that lie side by side take turns, so each is tried on the last few boxes.
std::vector<box> index_set::boxes(const box& whole) const {
  constexpr std::size_t most_tried = 8;
  std::vector<box> found;
  const auto join_with_earlier = [&](std::size_t later) {
    for (std::size_t earlier = later; earlier-- != later - std::min(later, most_tried);) {
      if (!try_to_extend(found[earlier], found[later])) continue;
      found.erase(found.begin() + static_cast<std::ptrdiff_t>(later));
      return earlier;
    }
    return later;
  };
  for (const index_interval& run : runs_) {
    for_each_box_of(run, whole, [&](const box& next) {
      found.push_back(next);
      for (std::size_t grown = found.size() - 1, before = found.size(); grown != before;) {
        before = std::exchange(grown, join_with_earlier(grown));
      }
    });
  }
  return found;
}

box index_set::bounding_box(const box& whole) const {
  if (whole.rank() == 1) return {bounds()};
  box all;
  for (const index_interval& run : runs_)
    for_each_box_of(run, whole, [&all](const box& next) { all = hull_of(all, next); });
  return all;
}

index_set operator|(const index_set& one, const index_set& other) {
  index_set both;
  both.runs_.reserve(std::max(one.runs_.size(), other.runs_.size()));
  auto next = other.runs_.begin();
  for (const index_interval& run : one.runs_) {
    for (; next != other.runs_.end() && next->begin < run.begin; ++next) both.append(*next);
    both.append(run);
  }
  for (; next != other.runs_.end(); ++next) both.append(*next);
  return both;
}

index_set operator&(const index_set& one, const index_set& other) {
  const bool is_shorter = one.runs_.size() <= other.runs_.size();
  const std::span<const index_interval> longer = is_shorter ? other.runs() : one.runs();
  index_set common;
  auto next = longer.begin();
  for (const index_interval& run : is_shorter ? one.runs() : other.runs()) {
    next = first_past(next, longer.end(), run.begin);
    for (auto each = next; each != longer.end() && each->begin < run.end; ++each) {
      common.runs_.push_back({std::max(run.begin, each->begin), std::min(run.end, each->end)});
    }
  }
  return common;
}

index_set operator-(const index_set& one, const index_set& other) {
  const std::span<const index_interval> removed = other.runs();
  index_set left;
  auto next = removed.begin();
  for (index_interval run : one.runs_) {
    next = first_past(next, removed.end(), run.begin);
    for (auto each = next; each != removed.end() && each->begin < run.end; ++each) {
      left.append({run.begin, each->begin});
      run.begin = each->end;
    }
    left.append(run);
  }
  return left;
}

}  // namespace ferry::detail
