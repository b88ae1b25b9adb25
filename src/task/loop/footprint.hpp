// What a loop touches, as the planner and the targets know it.
#pragma once

#include "task/loop/index_set.hpp"

#include <ferry/detail/task/loop/incoming_loop.hpp>
#include <ferry/detail/task/loop/loop_messages.hpp>

#include <array>
#include <cstdint>
#include <exception>
#include <string>
#include <vector>

namespace ferry::detail {

using axis_numbers = std::array<std::size_t, box::max_rank>;

struct array_shape {
  std::uint64_t id = 0;
  std::string name;
  box whole;
  std::size_t element_size = 0;
  std::size_t offset = 0;  ///< Of its first element, in its memory on a node.
};

/// The *rows* of a footprint are indices along the first axis of its slice.
struct footprint {
  [[nodiscard]] bool is_scattered() const noexcept {
    return kind == footprint_kind::through || kind == footprint_kind::between;
  }
  [[nodiscard]] bool writes() const noexcept { return has_view() && access != loop_access::read; }
  [[nodiscard]] bool writes_only_own() const noexcept {
    return kind == footprint_kind::around && access == loop_access::write;
  }

  /// Whether it fills a parameter of the kernel.
  [[nodiscard]] bool has_view() const noexcept {
    return access != loop_access::index && access != loop_access::read_too;
  }

  /// The slice as the kernel indexes it, and the way back to the array.
  [[nodiscard]] box extents() const noexcept;
  [[nodiscard]] box in_array(box of_slice) const noexcept;

  /// For one that is not scattered: what some indices touch, within `extents()`. The boxes may overlap.
  [[nodiscard]] std::vector<box> boxes_for(const box& part) const;
  [[nodiscard]] box own_box(const box& part) const noexcept;

  std::size_t array = 0;  ///< Among the loop's.
  box slice;
  footprint_kind kind = footprint_kind::own;
  loop_access access = loop_access::read;
  number_format numbers;
  bool is_periodic = false;
  std::size_t indices = 0;  ///< If it is scattered: an earlier footprint.
  axis_numbers widths{};
  covering_function cover = nullptr;
  std::vector<std::byte> cover_state;
};

struct loop_description {
  /// As a program would write it, as in "ferry::around(u, 1)".
  [[nodiscard]] std::string spell(const footprint& used) const;

  /// The positions in its array of what some indices touch. `rows` counts only if it is scattered.
  [[nodiscard]] index_set elements_of(const footprint& used, const box& part, const index_set& rows) const;
  [[nodiscard]] index_set own_elements_of(const footprint& used, const box& part) const;

  /// Whether one index might write what another touches of that array.
  [[nodiscard]] bool may_conflict_in(std::size_t array) const noexcept;

  /// Whether the array takes contributions in the serial order.
  [[nodiscard]] bool accumulates_in_order(std::size_t array) const noexcept;
  [[nodiscard]] bool accumulates(std::size_t array) const noexcept;
  [[nodiscard]] bool accumulates() const noexcept;

  std::string name;
  box indices;
  std::vector<array_shape> arrays;
  std::vector<footprint> footprints;
  std::size_t result_size = 0;  ///< 0 unless it is a reduction.
  bool commutes = false;
};

/// As in "u(3, 4)", or "u[3]". A number of 2^63 or more is given as the negative one that it was.
std::string describe_element(const std::string& name, std::span<const std::size_t> index);

/// As in "3" or "(3, 4)".
std::string describe_index(std::span<const std::size_t> index);

/// The indices of the element that has that position.
std::vector<std::size_t> index_at(std::size_t position, const box& whole);

/// For two indices of a loop, by their positions in its range, and an element by its position.
std::exception_ptr conflict_error(const loop_description& loop, std::size_t array, std::size_t element,
                                  std::size_t writer, std::size_t other);

}  // namespace ferry::detail
