#pragma once

#include "task/loop_run/row_set.hpp"

#include <optional>
#include <span>
#include <vector>

namespace ferry::detail {

/// The index at hand of a checked run, which keeps it up to date.
using current_index = std::span<const std::size_t>;

box as_box(current_index index) noexcept;

/// The entries of an index array that belong to the index at hand, in a checked run. They are read before its kernel
/// runs, so what that writes to them changes nothing.
class index_entries {
 public:
  /// `source` gives its own indices, if it is scattered.
  index_entries(const footprint& of, const array_block& memory, current_index index, index_entries* source);

  /// From now on, keeps the rows that the entries name in an array of that many.
  const row_set& keep_rows(std::size_t extent);

  [[nodiscard]] bool follows_indices() const noexcept { return used.kind == footprint_kind::own_and_next || rows_; }

  /// After that of its source.
  void begin_index() {
    if (used.kind == footprint_kind::own_and_next) return read_starts();
    row_set& rows = *rows_;  // NOLINT(bugprone-unchecked-optional-access): it follows the indices.
    if (!is_one_run_) return collect_rows(rows);
    const entry_run entries = used.kind == footprint_kind::own ? run_at(index_, 1) : run_between();
    rows.reset(entries.count);
    rows.add(entries, used.numbers);
  }

  /// For the starts of `between`.
  [[nodiscard]] const index_interval& interval() const noexcept { return interval_; }

  const footprint& used;

 private:
  /// All elements whose indices start with `first`, and with the `count - 1` that follow along its last axis.
  [[nodiscard]] entry_run run_at(std::span<const std::size_t> first, std::size_t count) const noexcept {
    const std::size_t last = first.size() - 1;
    auto position = static_cast<std::size_t>(place_.offset) + first[last] * place_.layout.strides[last];
    for (std::size_t axis = 0; axis < last; ++axis) position += first[axis] * place_.layout.strides[axis];
    return {block_.data + position * used.numbers.size, count * place_.layout.strides[last]};
  }

  [[nodiscard]] entry_run run_between() const noexcept {
    return run_at({&source_->interval_.begin, 1}, source_->interval_.size());
  }

  void read_starts() noexcept {
    for_each_integer(run_at(index_.first(1), 2).first, 2, used.numbers,
                     [this](std::size_t start) { interval_ = {interval_.end, start}; });
  }

  void collect_rows(row_set& rows);
  std::span<const entry_run> find_runs();
  void add_rows(std::span<const std::size_t> first, std::size_t count);
  void add_box(const box& elements);

  const array_block& block_;
  current_index index_;
  index_entries* source_;
  placed_view place_;
  std::size_t first_dense_axis_;  ///< From here on, the slice has no gaps in the block.
  bool is_one_run_ = false;
  bool has_collected_ = false;
  index_interval interval_{};
  std::vector<entry_run> runs_;
  std::optional<row_set> rows_;
};

}  // namespace ferry::detail
