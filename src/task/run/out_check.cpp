#include "task/run/out_check.hpp"

#include "base/text.hpp"
#include "task/plan/array_record.hpp"

#include <algorithm>

namespace ferry::detail {
namespace {

std::string describe_part_of(const out_check_order::slice& slice, box part) {
  for (std::size_t axis = 0; axis < box_rank; ++axis) {
    part.begin[axis] += slice.origin[axis];
    part.end[axis] += slice.origin[axis];
  }
  return describe_box(slice.array, slice.rank, part);
}

error unwritten_part_error(const std::string& task, const out_check_order::slice& slice, const point& extents,
                           const unwritten_part& found) {
  std::string part = describe_part_of(slice, found.elements);
  if (found.field) {
    part = concat("the field at byte ", *found.field, " of the elements of ", part);
  }
  return make_error("the task ", task, " did not write ", part, ", in its out slice ",
                    describe_part_of(slice, {{}, extents}),
                    ". Such a slice starts indeterminate: assign all of it, or pass it as ferry::inout");
}

}  // namespace

void incoming_task::mark_if_checked(const task_view& view, element_layout (*layout)()) { check->mark(view, layout); }

void out_check::mark(const task_view& view, element_layout (*layout)()) {
  const auto number = static_cast<std::size_t>(&view - views_.data());
  const auto label = std::ranges::find(order_.slices, number, &out_check_order::slice::view);
  if (label == order_.slices.end()) return;

  const auto start = std::chrono::steady_clock::now();
  byte_buffer copy;
  task_view on_cpu = view;
  if (is_on_device_) {
    copy.resize(view.extents[0] * view.extents[1] * view.extents[2]);
    on_cpu = {copy.data(), view.extents, view.extents[1] * view.extents[2], view.extents[2]};
  }
  marked_slice marks(on_cpu, layout(), number);
  if (is_on_device_) store_view(copy.data(), view);
  watched_.push_back({&*label, std::move(marks), std::move(copy)});
  time_taken_ += std::chrono::steady_clock::now() - start;
}

void out_check::verify() {
  const auto start = std::chrono::steady_clock::now();
  for (watched_slice& each : watched_) {
    if (is_on_device_) fetch_view(views_[each.label->view], each.copy.data());
    if (const std::optional<unwritten_part> found = each.marks.find_unwritten()) {
      throw unwritten_part_error(order_.task, *each.label, each.marks.extents(), *found);
    }
  }
  time_taken_ += std::chrono::steady_clock::now() - start;
}

}  // namespace ferry::detail
