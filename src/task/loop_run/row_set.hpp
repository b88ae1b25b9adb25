#pragma once

#include <ferry/detail/task/loop/element_access.hpp>

#include <algorithm>
#include <bit>
#include <limits>
#include <span>
#include <vector>

namespace ferry::detail {

/// The rows that some entries name, in a hash table with linear probing. Emptying it takes constant time.
class row_set {
 public:
  row_set() { make_room_for(0); }
  row_set(const row_set&) = delete;
  row_set& operator=(const row_set&) = delete;

  /// Before any is added. Entries outside all arrays name nothing.
  void serve_array_of(std::size_t rows) noexcept { rows_ = std::max(rows_, rows); }

  /// Whether `clear` will do for so many entries.
  [[nodiscard]] bool has_room_for(std::size_t entries) const noexcept {
    return entries <= most_entries_ && table_.base <= std::numeric_limits<std::size_t>::max() / 2;
  }

  void clear() noexcept { table_.base += rows_; }

  /// Empties it too.
  void make_room_for(std::size_t entries) {
    constexpr std::size_t least_slots = 1024;  // So that the entries of a usual index seldom collide.
    slots_.assign(std::max(least_slots, std::bit_ceil(2 * entries)), 0);
    most_entries_ = slots_.size() / 2;
    table_ = {slots_.data(), 1, static_cast<std::size_t>(std::countl_zero(slots_.size() - 1))};
  }

  /// A negative entry wraps, and so lies outside any array.
  template <class Integer>
  void add(std::span<const Integer> entries) noexcept {
    const row_slots table = table_;
    const std::size_t rows = rows_;
    std::size_t* const slots = slots_.data();
    for (const Integer each : entries) {
      const auto row = static_cast<std::size_t>(each);  // NOLINT(bugprone-signed-char-misuse)
      if (row >= rows) continue;
      std::size_t slot = table.first_slot_of(row);
      if (slots[slot] >= table.base) [[unlikely]] {
        slot = find(row);
      }
      slots[slot] = row + table.base;
    }
  }

  [[nodiscard]] bool contains(std::size_t row) const noexcept { return slots_[find(row)] >= table_.base; }

  [[nodiscard]] const row_slots& table() const noexcept { return table_; }

 private:
  /// The slot that has the row, or else the free one that would take it.
  [[nodiscard]] std::size_t find(std::size_t row) const noexcept {
    std::size_t slot = table_.first_slot_of(row);
    while (slots_[slot] >= table_.base && slots_[slot] != row + table_.base) slot = (slot + 1) & (slots_.size() - 1);
    return slot;
  }

  row_slots table_;
  std::size_t rows_ = 0;
  std::size_t most_entries_ = 0;
  std::vector<std::size_t> slots_;
};

}  // namespace ferry::detail
