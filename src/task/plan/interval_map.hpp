#pragma once

#include <cstddef>
#include <iterator>
#include <map>

namespace ferry::detail {

/// Cuts the positions from 0 up to an end into intervals, each with a value. Finding a position near the one before
/// takes constant time, and any other logarithmic time.
template <class Value>
class interval_map {
 public:
  struct interval {
    interval(std::size_t from, std::size_t to, interval* before, interval* after, const Value& held)
        : begin(from), end(to), previous(before), next(after), value(held) {}

    std::size_t begin;
    std::size_t end;
    interval* previous;
    interval* next;
    Value value;
  };

  interval_map(std::size_t end, const Value& value) : finger_(&insert_after(nullptr, 0, end, value)) {}

  interval_map(const interval_map& other) : finger_(nullptr) {
    for (const interval* each = &other.first(); each != nullptr; each = each->next) {
      finger_ = &insert_after(finger_, each->begin, each->end, each->value);
    }
  }

  interval_map& operator=(const interval_map&) = delete;
  ~interval_map() = default;

  bool operator==(const interval_map& other) const {
    const interval* theirs = &other.first();
    for (const interval* own = &first(); own != nullptr; own = own->next, theirs = theirs->next) {
      if (own->end != theirs->end || !(own->value == theirs->value)) return false;
    }
    return true;
  }

  [[nodiscard]] interval& first() noexcept { return by_begin_.begin()->second; }
  [[nodiscard]] const interval& first() const noexcept { return by_begin_.begin()->second; }

  /// The interval that holds `position`.
  interval& find(std::size_t position) noexcept {
    constexpr int nearby = 6;
    for (int steps = 0; steps < nearby; ++steps) {
      if (position >= finger_->begin && position < finger_->end) return *finger_;
      finger_ = position < finger_->begin ? finger_->previous : finger_->next;
    }
    finger_ = &std::prev(by_begin_.upper_bound(position))->second;
    return *finger_;
  }

  /// Tiles tend to be used in order. Intervals that were cut in order lie next to each other, so a few come at once.
  static void prefetch_after(const interval& last) noexcept {
    constexpr std::size_t line = 64;
    constexpr std::size_t bytes_ahead = 8 * line;
    const auto* const next = reinterpret_cast<const std::byte*>(last.next);
    for (std::size_t offset = 0; next != nullptr && offset < bytes_ahead; offset += line)
      __builtin_prefetch(next + offset);
  }

  /// Returns the part from `position` on, which gets a copy of the value.
  interval& cut(interval& whole, std::size_t position) {
    interval& rest = insert_after(&whole, position, whole.end, whole.value);
    whole.end = position;
    return rest;
  }

  void join_equal_neighbours() {
    finger_ = &first();
    for (interval* kept = finger_; kept->next != nullptr;) {
      const interval& following = *kept->next;
      if (!(kept->value == following.value)) {
        kept = kept->next;
        continue;
      }
      kept->end = following.end;
      kept->next = following.next;
      if (kept->next != nullptr) kept->next->previous = kept;
      by_begin_.erase(std::size_t{following.begin});
    }
  }

 private:
  interval& insert_after(interval* previous, std::size_t begin, std::size_t end, const Value& value) {
    interval* const next = previous != nullptr ? previous->next : nullptr;
    interval& added = by_begin_.try_emplace(by_begin_.end(), begin, begin, end, previous, next, value)->second;
    if (previous != nullptr) previous->next = &added;
    if (next != nullptr) next->previous = &added;
    return added;
  }

  std::map<std::size_t, interval> by_begin_;
  interval* finger_;
};

}  // namespace ferry::detail
