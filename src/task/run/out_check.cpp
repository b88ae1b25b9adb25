#include "task/run/out_check.hpp"

#include "base/text.hpp"
#include "task/plan/array_record.hpp"
#include "task/run/marked_slice.hpp"

#include <algorithm>

namespace ferry::detail {
namespace {

/// `part` counts from the start of the slice, and lacks the axes that its view lacks.
std::string describe_part_of(const out_check_order::slice& slice, const box& part) {
  const std::size_t lacking = slice.origin.size() - part.rank();
  std::vector<index_interval> axes;
  for (std::size_t axis = 0; axis < slice.origin.size(); ++axis) {
    const index_interval own = axis < lacking ? index_interval{0, 1} : part[axis - lacking];
    axes.push_back({slice.origin[axis] + own.begin, slice.origin[axis] + own.end});
  }
  return describe_box(slice.array, box(axes));
}

}  // namespace

struct out_check::watched_slice {
  const out_check_order::slice* label;
  marked_slice marks;
  byte_buffer copy;  ///< Packed, if the slice is on a device.
};

out_check::out_check(const out_check_order& order, std::span<const task_view> views, bool is_on_device) noexcept
    : order_(order), views_(views), is_on_device_(is_on_device) {}

out_check::~out_check() = default;

void incoming_task::mark_if_checked(const task_view& view, element_layout (*layout)()) { check->mark(view, layout); }

void out_check::mark(const task_view& view, element_layout (*layout)()) {
  const auto number = static_cast<std::size_t>(&view - views_.data());
  const auto label = std::ranges::find(order_.slices, number, &out_check_order::slice::view);
  if (label == order_.slices.end()) return;

  const auto start = std::chrono::steady_clock::now();
  byte_buffer copy;
  if (is_on_device_) copy.resize(view.size());
  marked_slice marks(view, is_on_device_ ? copy.data() : nullptr, layout(), number);
  if (is_on_device_) store_view(copy.data(), view);
  watched_.push_back({&*label, std::move(marks), std::move(copy)});
  time_taken_ += std::chrono::steady_clock::now() - start;
}

void out_check::verify() {
  const auto start = std::chrono::steady_clock::now();
  for (watched_slice& each : watched_) {
    if (is_on_device_) fetch_view(views_[each.label->view], each.copy.data());
    const std::optional<unwritten_part> found = each.marks.find_unwritten();
    if (!found) continue;
    throw make_error("the task ", order_.task, " did not write ", found->describe_field(),
                     describe_part_of(*each.label, found->elements), ", in its out slice ",
                     describe_part_of(*each.label, each.marks.elements()),
                     ". Such a slice starts indeterminate: assign all of it, or pass it as ferry::inout");
  }
  time_taken_ += std::chrono::steady_clock::now() - start;
}

}  // namespace ferry::detail
