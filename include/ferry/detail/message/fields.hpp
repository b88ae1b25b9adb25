// Finds the fields of a plain struct.
#pragma once

#include <ferry/detail/message/field_table.hpp>

#include <cstddef>
#include <type_traits>
#include <utility>

namespace ferry::detail {

struct any_value {
  template <class U>
  operator U() const;
};

struct no_value {};

template <class Derived, bool Empty>
struct any_base {
  template <class Base>
    requires(std::is_base_of_v<Base, Derived> && !std::is_same_v<Base, Derived> && std::is_empty_v<Base> == Empty)
  operator Base() const;
};

template <class T, class... Initialisers>
concept initialisable_from = requires { T{Initialisers{}...}; };

/// Whether the element of `T` after `Before` is a base. A field such as `std::any` takes anything, `no_value` too.
template <class T, class Base, class... Before>
concept base_follows = initialisable_from<T, Before..., Base> && !initialisable_from<T, Before..., no_value>;

struct base_summary {
  std::size_t empty_bases;
  bool has_fields;
};

template <class T, class... Before>
constexpr base_summary bases_of() {
  if constexpr (base_follows<T, any_base<T, true>, Before...>) {
    return bases_of<T, Before..., any_base<T, true>>();
  } else {
    return {sizeof...(Before), base_follows<T, any_base<T, false>, Before...>};
  }
}

template <class T, class... Values>
constexpr std::size_t count_by_values() {
  if constexpr (sizeof...(Values) <= max_fields && initialisable_from<T, Values..., any_value>) {
    return count_by_values<T, Values..., any_value>();
  } else {
    return sizeof...(Values);
  }
}

/// Counts bases and fields. Empty braces fill exactly one each, C arrays included; values are the fallback for a
/// field that braces cannot fill.
template <class T, std::size_t Known = 0>
constexpr std::size_t count_elements() {
  if constexpr (Known == max_fields) {
    return field_table<Known>::template accepts<T, any_value>() ? Known + 1 : Known;
  } else if constexpr (field_table<Known + 1>::template accepts<T>()) {
    return count_elements<T, Known + 1>();
  } else if constexpr (Known == 0) {
    return count_by_values<T>();
  } else if constexpr (field_table<Known>::template accepts<T, any_value>()) {
    return count_by_values<T>();
  } else {
    return Known;
  }
}

template <class T>
inline constexpr std::size_t field_count = count_elements<T>() - bases_of<T>().empty_bases;

template <class T, class Visitor>
auto visit_fields(T& value, Visitor visitor) {
  return field_table<field_count<std::remove_const_t<T>>>::visit(value, visitor);
}

struct field_type_lister {
  template <class Types, class... Fields>
  Types operator()(Types types, const Fields&... /*fields*/) const {
    return types;
  }
};

/// A `type_list` of the declared types of the fields.
template <class T>
using field_types = decltype(visit_fields(std::declval<T&>(), field_type_lister{}));

}  // namespace ferry::detail
