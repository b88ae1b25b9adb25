#pragma once

#include "base/system/mapping.hpp"
#include "task/loop/footprint.hpp"

#include <cstdint>
#include <span>
#include <type_traits>

namespace ferry::detail {

/// The elements of an array within a box, row by row, in some memory.
struct array_block {
  /// Where an element lies, given its position in the whole array. Elements that follow each other there do here.
  [[nodiscard]] std::size_t position_of(std::size_t element) const noexcept {
    if (shape->whole.rank() == 1) return element - bounds[0].begin;
    return bounds == shape->whole ? element : shape->whole.element_at(element).position_in(bounds);
  }

  [[nodiscard]] std::byte* address_of(std::size_t element) const noexcept {
    return data + position_of(element) * shape->element_size;
  }

  [[nodiscard]] std::size_t size() const noexcept { return bounds.size() * shape->element_size; }

  // For memory of the CPU.
  void pack(const index_set& elements, std::byte* packed) const noexcept;
  void unpack(const index_set& elements, const std::byte* packed) const noexcept;

  const array_shape* shape = nullptr;
  box bounds;
  std::byte* data = nullptr;
};

/// How a kernel finds the elements of a slice in a block that has those bounds. `data` is left null.
placed_view place_slice(const box& slice, const box& bounds) noexcept;

/// Zeroed memory that costs only where it is touched. Throws `ferry::error` if there are no addresses for it.
mapping map_zeroes(std::size_t size);

/// Calls `visit(value)` for each of some integers. A negative one wraps, and so lies outside any array.
template <class Visitor>
void for_each_integer(const std::byte* first, std::size_t count, number_format format, Visitor visit) {
  const auto visit_all = [&]<class Signed>(Signed /*type*/) {
    if (format.kind == number_format::sort::signed_integer) {
      for (const Signed each : std::span(reinterpret_cast<const Signed*>(first), count)) {
        visit(static_cast<std::size_t>(each));
      }
    } else {
      for (const auto each : std::span(reinterpret_cast<const std::make_unsigned_t<Signed>*>(first), count)) {
        visit(std::size_t{each});
      }
    }
  };
  if (format.size == 4) return visit_all(std::int32_t{});
  if (format.size == 8) return visit_all(std::int64_t{});
  if (format.size == 2) return visit_all(std::int16_t{});
  visit_all(std::int8_t{});
}

}  // namespace ferry::detail
