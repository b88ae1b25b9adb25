#pragma once

#include <ferry/detail/memory/resource.hpp>

#include <algorithm>
#include <bit>
#include <compare>
#include <cstdint>
#include <map>

namespace ferry::detail {

/// Finds, among many ranges that may overlap each other, those that overlap a given one, in a time that hardly depends
/// on the rest. Only ranges of one group meet. None may be empty.
///
/// Ranges are sorted by their size's power of two, then by their start, so each size has one short stretch to search.
template <class Value>
class range_index {
  struct key {
    auto operator<=>(const key&) const = default;

    std::uint64_t group;
    unsigned size_class;  ///< The size is at most 2 to this power.
    std::uint64_t begin;
    std::uint64_t end;
  };

 public:
  using place = typename std::multimap<key, Value>::iterator;

  place insert(std::uint64_t group, const region& where, Value value) {
    const auto size_class = static_cast<unsigned>(std::bit_width(where.size - 1));
    return ranges_.emplace(key{group, size_class, where.offset, where.offset + where.size}, std::move(value));
  }

  void erase(place unwanted) noexcept { ranges_.erase(unwanted); }

  /// Calls `is_found(value)` for those that overlap, until that returns true. It may erase the one that it is given.
  template <class Predicate>
  bool find_overlap(std::uint64_t group, const region& where, Predicate is_found) {
    constexpr unsigned largest_class = 63;
    auto next = ranges_.lower_bound({group, 0, 0, 0});
    while (next != ranges_.end() && next->first.group == group) {
      const key at = next->first;
      const std::uint64_t reach = (std::uint64_t{1} << std::min(at.size_class, largest_class)) - 1;
      const std::uint64_t earliest = where.offset - std::min(reach, where.offset);
      if (at.begin < earliest) {
        next = ranges_.lower_bound({group, at.size_class, earliest, 0});
      } else if (at.begin >= where.offset + where.size) {
        next = ranges_.lower_bound({group, at.size_class + 1, 0, 0});
      } else if (at.end <= where.offset) {
        next = ranges_.upper_bound(at);
      } else if (is_found((next++)->second)) {
        return true;
      }
    }
    return false;
  }

 private:
  std::multimap<key, Value> ranges_;
};

}  // namespace ferry::detail
