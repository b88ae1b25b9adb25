// The large blocks of memory that are alive: on the heap, on the stack, and static.
#pragma once

#include "shadow.hpp"

#include <map>

namespace advisor {

struct memory_object {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::uint64_t key = 0;  ///< The same for a block that the same code allocates again in the same place. 0 for a gap.
  tick lifetime_start = 0;

  [[nodiscard]] bool holds(std::uint64_t address) const { return begin <= address && address < end; }
};

class object_table {
 public:
  /// It replaces those that it overlaps, whose end was not seen.
  void add(const memory_object& object) {
    auto next = by_end_.upper_bound(object.begin);
    while (next != by_end_.end() && next->second.begin < object.end) next = by_end_.erase(next);
    by_end_.emplace_hint(next, object.end, object);
    ++generation_;
  }

  void remove(std::uint64_t begin) {
    const auto found = by_end_.upper_bound(begin);
    if (found == by_end_.end() || found->second.begin != begin) return;
    by_end_.erase(found);
    ++generation_;
  }

  /// The object at that address, or the gap between two.
  [[nodiscard]] memory_object at(std::uint64_t address) const {
    const auto next = by_end_.upper_bound(address);
    if (next != by_end_.end() && next->second.holds(address)) return next->second;
    return {next == by_end_.begin() ? 0 : std::prev(next)->first,
            next == by_end_.end() ? ~std::uint64_t{0} : next->second.begin};
  }

  /// What `at` gave stays true while this stays the same.
  [[nodiscard]] std::uint32_t generation() const { return generation_; }

 private:
  std::map<std::uint64_t, memory_object> by_end_;
  std::uint32_t generation_ = 1;
};

}  // namespace advisor
