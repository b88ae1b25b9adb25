// Where the numbers lie in an element of an array, so that the check of an `out` slice can tell them from padding.
#pragma once

#include <ferry/detail/message/codec.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

namespace ferry::detail {

struct element_field {
  enum class sort : std::uint8_t { integer, floating, boolean, other };

  std::size_t offset;
  std::size_t size;
  sort kind;
};

struct element_layout {
  std::size_t size;
  std::vector<element_field> fields;  ///< Without padding, bit-fields and arrays of bytes, which may stay unwritten.
};

template <class T>
constexpr element_field::sort sort_of_field() {
  // clang-format off
  if constexpr (std::is_same_v<T, bool>) return element_field::sort::boolean;
  else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) return element_field::sort::floating;
  else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) return element_field::sort::integer;
  else return element_field::sort::other;
  // clang-format on
}

/// `part` lies within the element that starts at `start`, unless it is a temporary copy of a bit-field.
template <class T>
void list_fields(const T& part, std::uintptr_t start, element_layout& layout) {
  constexpr form kind = form_of<T>();
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(__builtin_addressof(part)) - start;
  if (offset >= layout.size) return;
  if constexpr (kind == form::plain_struct) {
    visit_fields(part, [&](auto /*types*/, const auto&... fields) { (list_fields(fields, start, layout), ...); });
  } else if constexpr (kind == form::array) {
    if constexpr (sizeof(part[0]) > 1) {
      for (const auto& each : part) list_fields(each, start, layout);
    }
  } else if constexpr (kind == form::complex) {
    using number = typename T::value_type;
    layout.fields.push_back({offset, sizeof(number), sort_of_field<number>()});
    layout.fields.push_back({offset + sizeof(number), sizeof(number), sort_of_field<number>()});
  } else if constexpr (!std::is_empty_v<T>) {
    layout.fields.push_back({offset, sizeof(T), sort_of_field<T>()});
  }
}

template <class T>
element_layout layout_of_element() {
  const std::vector<std::byte> zeros(sizeof(T) + alignof(T));  // A `T` may have no default constructor.
  const std::byte* const element = zeros.data() + (0 - reinterpret_cast<std::uintptr_t>(zeros.data())) % alignof(T);
  element_layout layout{sizeof(T), {}};
  list_fields(*reinterpret_cast<const T*>(element), reinterpret_cast<std::uintptr_t>(element), layout);
  return layout;
}

}  // namespace ferry::detail
