#include "task/loop_run/index_entries.hpp"

#include <utility>

namespace ferry::detail {

box as_box(current_index index) noexcept {
  box single = box::of_extents(index);
  for (std::size_t axis = 0; axis < index.size(); ++axis) single[axis] = {index[axis], index[axis] + 1};
  return single;
}

index_entries::index_entries(const footprint& of, const array_block& memory, current_index index, index_entries* source)
    : used(of),
      block_(memory),
      index_(index),
      source_(source),
      place_(place_slice(of.slice, memory.bounds)),
      first_dense_axis_(of.slice.rank() - 1) {
  while (first_dense_axis_ != 0 && used.slice[first_dense_axis_] == block_.bounds[first_dense_axis_]) {
    --first_dense_axis_;
  }
  if (used.kind == footprint_kind::own) is_one_run_ = first_dense_axis_ < index.size();
  if (used.kind == footprint_kind::between) is_one_run_ = first_dense_axis_ == 0;
}

const row_set& index_entries::keep_rows(std::size_t extent) {
  row_set& rows = rows_ ? *rows_ : rows_.emplace();
  rows.serve_array_of(extent);
  return rows;
}

void index_entries::collect_rows(row_set& rows) {
  if (used.kind == footprint_kind::whole && std::exchange(has_collected_, true)) return;
  std::size_t count = 0;
  for (const entry_run& each : find_runs()) count += each.count;
  rows.reset(count);
  for (const entry_run& each : runs_) rows.add(each, used.numbers);
}

std::span<const entry_run> index_entries::find_runs() {
  runs_.clear();
  switch (used.kind) {
    case footprint_kind::own:
      add_rows(index_, 1);
      break;
    case footprint_kind::between:
      add_rows({&source_->interval_.begin, 1}, source_->interval_.size());
      break;
    case footprint_kind::through:
      for (const entry_run& each : source_->find_runs()) {
        for_each_integer(each.first, each.count, source_->used.numbers, [this](std::size_t row) {
          if (row < used.slice.extent(0)) add_rows({&row, 1}, 1);
        });
      }
      break;
    default:
      for (const box& each : used.boxes_for(as_box(index_))) add_box(each);
  }
  return runs_;
}

void index_entries::add_rows(std::span<const std::size_t> first, std::size_t count) {
  const std::size_t last = first.size() - 1;
  if (last >= first_dense_axis_) return runs_.push_back(run_at(first, count));
  box elements = used.extents();
  for (std::size_t axis = 0; axis <= last; ++axis) {
    elements[axis] = {first[axis], first[axis] + (axis == last ? count : 1)};
  }
  add_box(elements);
}

void index_entries::add_box(const box& elements) {
  const box in_array = used.in_array(elements);
  if (!block_.bounds.contains(in_array)) return;
  const std::size_t row = elements.extent(elements.rank() - 1);
  for (std::size_t done = 0, size = elements.size(); done < size; done += row) {
    runs_.push_back({block_.data + in_array.element_at(done).position_in(block_.bounds) * used.numbers.size, row});
  }
}

}  // namespace ferry::detail
