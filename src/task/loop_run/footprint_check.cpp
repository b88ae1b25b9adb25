#include "task/loop_run/footprint_check.hpp"

#include "base/text.hpp"

#include <algorithm>

namespace ferry::detail {
namespace {

std::size_t distance_between(std::size_t one, std::size_t other) noexcept {
  return std::max(one, other) - std::min(one, other);
}

std::size_t wrapped_distance(std::size_t one, std::size_t other, std::size_t extent) noexcept {
  const std::size_t direct = distance_between(one, other);
  return direct < extent ? std::min(direct, extent - direct) : direct;
}

}  // namespace

footprint_check::footprint_check(const member_plan& plan, const footprint& checked, const array_block& memory,
                                 const std::size_t* index, footprint_check* source)
    : used(checked),
      block(memory),
      plan_(plan),
      index_(index),
      source_(source),
      rank_(checked.slice.rank()),
      place_(place_slice(checked.slice, memory.bounds)),
      first_dense_axis_(rank_ - 1) {
  while (first_dense_axis_ != 0 && used.slice[first_dense_axis_] == block.bounds[first_dense_axis_])
    --first_dense_axis_;
  set_box(used.extents());
  if (used.kind == footprint_kind::covering) covered_by_part_ = used.boxes_for(plan.part).front();
  if (used.kind != footprint_kind::own && used.kind != footprint_kind::around) return;
  centre_ = index;
  for (std::size_t axis = 0; axis < plan.part.rank(); ++axis) {
    below_[axis] = used.widths[axis];
    count_[axis] = 2 * below_[axis] + 1;
  }
}

bool footprint_check::follows_indices() const noexcept {
  return used.access == loop_access::index || used.kind == footprint_kind::between ||
         used.kind == footprint_kind::covering;
}

void footprint_check::open_window(access_checker& of_view) noexcept {
  window_ = &of_view;
  if (used.kind == footprint_kind::through) of_view.rows = &source_->entries_;
  of_view.centre = centre_;
  std::ranges::copy(below_, of_view.below);
  std::ranges::copy(count_, of_view.count);
}

void footprint_check::set_box(const box& allowed) noexcept {
  for (std::size_t axis = 0; axis < allowed.rank(); ++axis) {
    corner_[axis] = allowed[axis].begin;
    count_[axis] = allowed.extent(axis);
    if (window_ != nullptr) window_->count[axis] = count_[axis];
  }
}

box footprint_check::index_as_box() const noexcept {
  box single = plan_.part;
  for (std::size_t axis = 0; axis < single.rank(); ++axis) single[axis] = {index_[axis], index_[axis] + 1};
  return single;
}

[[gnu::flatten]] void footprint_check::begin_index() {
  if (used.kind == footprint_kind::between) {
    corner_[0] = source_->entries_.first[0];
    count_[0] = source_->entries_.first[1] - corner_[0];
    if (window_ != nullptr) window_->count[0] = count_[0];
  } else if (used.kind == footprint_kind::covering) {
    const box covered = used.cover(used.cover_state, index_as_box());
    set_box(covered.overlaps(covered_by_part_) ? covered.intersection_with(covered_by_part_) : box());
  }
  if (used.access == loop_access::index) load_entries();
}

void footprint_check::load_entries() {
  if (used.kind == footprint_kind::whole && entries_.count != 0) return;
  entries_.count = 0;
  sorted_entries_.clear();
  switch (used.kind) {
    case footprint_kind::own:
      return load_rows({index_, plan_.part.rank()}, 1);
    case footprint_kind::own_and_next:
      return load_rows({index_, 1}, 2);
    case footprint_kind::between:
      return load_rows({corner_.data(), 1}, count_[0]);
    case footprint_kind::through:
      for (const std::size_t& row : std::span(source_->entries_.first, source_->entries_.count)) {
        if (row < used.slice.extent(0)) load_rows({&row, 1}, 1);
      }
      return;
    default:
      for (const box& each : used.boxes_for(index_as_box())) load_box(each);
  }
}

/// All elements whose indices start with `first`, and with the `count - 1` that follow along its last axis.
void footprint_check::load_rows(std::span<const std::size_t> first, std::size_t count) {
  const std::size_t last = first.size() - 1;
  if (last < first_dense_axis_) {
    box elements = used.extents();
    for (std::size_t axis = 0; axis <= last; ++axis)
      elements[axis] = {first[axis], first[axis] + (axis == last ? count : 1)};
    return load_box(elements);
  }
  auto position = static_cast<std::size_t>(place_.offset);
  for (std::size_t axis = 0; axis <= last; ++axis) position += first[axis] * place_.layout.strides[axis];
  load_run(position, count * place_.layout.strides[last]);
}

[[gnu::noinline]] void footprint_check::load_box(const box& elements) {
  const box in_array = used.in_array(elements);
  if (!block.bounds.contains(in_array)) return;
  const std::size_t row = elements.extent(rank_ - 1);
  for (std::size_t done = 0, size = elements.size(); done < size; done += row) {
    load_run(in_array.element_at(done).position_in(block.bounds), row);
  }
}

void footprint_check::load_run(std::size_t position, std::size_t count) {
  if (entry_room_.size() < entries_.count + count) entry_room_.resize(2 * (entries_.count + count));
  std::size_t* next = entry_room_.data() + entries_.count;
  for_each_integer(block.data + position * used.numbers.size, count, used.numbers,
                   [&next](std::size_t entry) { *next++ = entry; });
  entries_ = {entry_room_.data(), entries_.count + count};
}

bool footprint_check::lists(std::size_t row) {
  constexpr std::size_t few = 64;
  const std::span entries(entries_.first, entries_.count);
  if (entries.size() <= few) return std::ranges::find(entries, row) != entries.end();
  if (sorted_entries_.empty()) {
    sorted_entries_.assign(entries.begin(), entries.end());
    std::ranges::sort(sorted_entries_);
  }
  return std::ranges::binary_search(sorted_entries_, row);
}

bool footprint_check::is_in_box(const std::size_t* element) const noexcept {
  for (std::size_t axis = 0; axis < rank_; ++axis) {
    if (element[axis] - centre_[axis] + below_[axis] < count_[axis]) continue;
    if (!used.is_periodic || wrapped_distance(element[axis], centre_[axis], used.slice.extent(axis)) > below_[axis]) {
      return false;
    }
  }
  return true;
}

bool footprint_check::is_own(const std::size_t* element) const noexcept {
  return std::equal(index_, index_ + plan_.part.rank(), element);
}

std::size_t footprint_check::nearest_position(const std::size_t* element) const noexcept {
  std::size_t position = 0;
  for (std::size_t axis = 0; axis < rank_; ++axis) {
    const auto in_block =
        static_cast<std::ptrdiff_t>(element[axis] + used.slice[axis].begin - block.bounds[axis].begin);
    const auto last = static_cast<std::ptrdiff_t>(block.bounds.extent(axis) - 1);
    position += static_cast<std::size_t>(std::clamp<std::ptrdiff_t>(in_block, 0, last)) * place_.layout.strides[axis];
  }
  return position;
}

void footprint_check::note_stray(const std::size_t* element) noexcept {
  for (std::size_t axis = 0; axis < std::min(rank_, plan_.part.rank()) && is_in_array(element); ++axis) {
    furthest_[axis] = std::max(furthest_[axis], distance_between(element[axis], index_[axis]));
    furthest_wrapped_[axis] =
        std::max(furthest_wrapped_[axis], wrapped_distance(element[axis], index_[axis], used.slice.extent(axis)));
  }
}

std::string footprint_check::describe_remedy() const {
  constexpr std::size_t widest_halo = 16;
  const loop_description& loop = plan_.loop;
  const std::string& name = block.shape->name;
  const std::string any =
      used.access == loop_access::read || used.access == loop_access::accumulate
          ? concat("ferry::whole(", name, ") would fit")
          : concat("ferry::through(", name, ", indices) would fit, with an array of what each touches");
  switch (used.kind) {
    case footprint_kind::through:
      return concat("Have ", loop.arrays[source_->used.array].name, " name all that an index touches; or ", any);
    case footprint_kind::between:
      return concat("Keep an index between its two starts; or ", any);
    case footprint_kind::covering:
      return concat("Have the function return all that each of its indices touches; or ", any);
    default:
      break;
  }

  footprint wider = used;
  wider.kind = footprint_kind::around;
  wider.is_periodic = used.is_periodic || std::ranges::max(furthest_wrapped_) < std::ranges::max(furthest_);
  for (std::size_t axis = 0; axis < plan_.part.rank(); ++axis) {
    wider.widths[axis] = std::max(used.widths[axis], (wider.is_periodic ? furthest_wrapped_ : furthest_)[axis]);
  }
  if (std::ranges::max(wider.widths) > widest_halo) {
    return concat(
        any, ". For indices that are computed there is ferry::covering, and for those from an array ferry::through");
  }
  const bool wants_view_that_reads = used.access == loop_access::write || used.access == loop_access::overwrite;
  return concat(loop.spell(wider), " would fit", wants_view_that_reads ? " if the index only reads it" : "");
}

}  // namespace ferry::detail
