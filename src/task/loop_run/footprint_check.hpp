#pragma once

#include "task/loop/member_plan.hpp"
#include "task/loop_run/array_block.hpp"

#include <string>
#include <vector>

namespace ferry::detail {

/// What one footprint allows the index at hand, in a checked run.
class footprint_check {
 public:
  /// `index` is where the run keeps the index at hand. `source` is the check of the footprint that gives the indices.
  footprint_check(const member_plan& plan, const footprint& checked, const array_block& memory,
                  const std::size_t* index, footprint_check* source);

  /// Whether it needs `begin_index`.
  [[nodiscard]] bool follows_indices() const noexcept;
  void begin_index();

  /// Has a view let through what it can tell by itself to be allowed. The window changes with `begin_index`.
  void open_window(access_checker& of_view) noexcept;

  [[nodiscard]] bool is_in_array(const std::size_t* element) const noexcept {
    for (std::size_t axis = 0; axis < rank_; ++axis) {
      if (element[axis] >= place_.layout.extents[axis]) return false;
    }
    return true;
  }

  /// For an element of the array.
  [[nodiscard]] bool allows(const std::size_t* element) {
    return used.kind == footprint_kind::through ? source_->lists(element[0]) : is_in_box(element);
  }

  [[nodiscard]] bool is_own(const std::size_t* element) const noexcept;

  [[nodiscard]] std::size_t position_in_block(const std::size_t* element) const noexcept {
    auto position = static_cast<std::size_t>(place_.offset);
    for (std::size_t axis = 0; axis < rank_; ++axis) position += element[axis] * place_.layout.strides[axis];
    return position;
  }

  /// The same for the nearest element that the block has, which must not be empty.
  [[nodiscard]] std::size_t nearest_position(const std::size_t* element) const noexcept;

  /// Notes an element that it does not allow.
  void note_stray(const std::size_t* element) noexcept;

  /// A sentence on the footprint that would allow all of those that lie in the array.
  [[nodiscard]] std::string describe_remedy() const;

  const footprint& used;
  const array_block& block;

 private:
  [[nodiscard]] bool is_in_box(const std::size_t* element) const noexcept;
  [[nodiscard]] box index_as_box() const noexcept;
  [[nodiscard]] bool lists(std::size_t row);
  void set_box(const box& allowed) noexcept;
  void load_entries();
  void load_rows(std::span<const std::size_t> first, std::size_t count);
  void load_box(const box& elements);
  void load_run(std::size_t position, std::size_t count);

  const member_plan& plan_;
  const std::size_t* index_;
  footprint_check* source_;
  std::size_t rank_;
  placed_view place_;
  std::size_t first_dense_axis_;  ///< From here on, the slice has no gaps in the block.

  // The allowed box, in the terms of a window.
  axis_numbers corner_{};
  const std::size_t* centre_ = corner_.data();
  axis_numbers below_{};
  axis_numbers count_{};
  box covered_by_part_;
  access_checker* window_ = nullptr;

  // Of an index array: the entries of the index at hand.
  entry_list entries_;
  std::vector<std::size_t> entry_room_;
  std::vector<std::size_t> sorted_entries_;  ///< Only once a long list has been searched.

  // How far from its index a stray access has been.
  axis_numbers furthest_{};
  axis_numbers furthest_wrapped_{};
};

}  // namespace ferry::detail
