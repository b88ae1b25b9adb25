#pragma once

#include "task/loop_run/array_block.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <vector>

namespace ferry::detail {

/// Entries of an index array that lie next to each other.
struct entry_run {
  const std::byte* first;
  std::size_t count;
};

/// The rows that some entries name, in a hash table with linear probing. Emptying it takes constant time.
class row_set {
 public:
  row_set() { grow(0); }
  row_set(const row_set&) = delete;
  row_set& operator=(const row_set&) = delete;

  /// Before any is added. Entries outside all arrays name nothing.
  void serve_array_of(std::size_t rows) noexcept { rows_ = std::max(rows_, rows); }

  /// Empties it, and makes room for so many entries.
  void reset(std::size_t entries) {
    const bool would_wrap = table_.base > std::numeric_limits<std::size_t>::max() / 2;
    if (entries > most_entries_ || would_wrap) [[unlikely]] {
      grow(entries);
    }
    table_.base += rows_;
  }

  void add(entry_run entries, number_format format) noexcept {
    for_each_integer(entries.first, entries.count, format, [this, table = table_, rows = rows_](std::size_t row) {
      if (row < rows) table.slots[find(table, row)] = row + table.base;
    });
  }

  [[nodiscard]] bool contains(std::size_t row) const noexcept { return slots_[find(table_, row)] >= table_.base; }

  [[nodiscard]] const row_slots& table() const noexcept { return table_; }

 private:
  /// The slot that has the row, or else the free one that would take it.
  [[nodiscard]] std::size_t find(const row_slots& table, std::size_t row) const noexcept {
    std::size_t slot = table.first_slot_of(row);
    while (table.slots[slot] >= table.base && table.slots[slot] != row + table.base) [[unlikely]] {
      slot = (slot + 1) & (slots_.size() - 1);
    }
    return slot;
  }

  [[gnu::noinline]] void grow(std::size_t entries) {
    constexpr std::size_t least_slots = 1024;  // So that the entries of a usual index seldom collide.
    slots_.assign(std::max(least_slots, std::bit_ceil(2 * entries)), 0);
    most_entries_ = slots_.size() / 2;
    table_ = {slots_.data(), 1, static_cast<std::size_t>(std::countl_zero(slots_.size() - 1))};
  }

  row_slots table_;
  std::size_t rows_ = 0;
  std::size_t most_entries_ = 0;
  std::vector<std::size_t> slots_;
};

}  // namespace ferry::detail
