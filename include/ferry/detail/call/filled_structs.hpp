// The structs that `ferry::fields` can fill: what their fields are, and how one is built from a value for each.
#pragma once

#include <ferry/detail/call/field_pack.hpp>
#include <ferry/detail/message/values.hpp>

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

namespace ferry::detail {

/// As `count_elements`, for a struct with a field that has no default, such as a span of fixed size. 0 if it fails.
template <class T, class... Values>
constexpr std::size_t count_without_defaults() {
  if constexpr (initialisable_from<T, Values...>) {
    return count_by_values<T, Values...>();
  } else if constexpr (sizeof...(Values) == max_fields) {
    return 0;
  } else {
    return count_without_defaults<T, Values..., any_value>();
  }
}

/// How many arguments fill it. 0 if it is not a plain struct or a `std::array`.
template <class T>
constexpr std::size_t count_to_fill() {
  // clang-format off
  if constexpr (standard_array<T>) return std::tuple_size_v<T>;
  else if constexpr (!std::is_class_v<T> || !std::is_aggregate_v<T> || standard_class<T>) return 0;
  else if constexpr (!initialisable_from<T>) return count_without_defaults<T>() % (max_fields + 1);
  else if constexpr (form_of_aggregate<T>() == form::plain_struct) return field_count<T>;
  else return 0;
  // clang-format on
}

template <class T, std::size_t /*Index*/>
using same_for_each = T;

template <class T, std::size_t... Indices>
type_list<same_for_each<T, Indices>...> repeated(std::index_sequence<Indices...> /*indices*/);

template <class T>
auto declared_fields() {
  if constexpr (standard_array<T>) {
    return decltype(repeated<typename T::value_type>(std::make_index_sequence<count_to_fill<T>()>())){};
  } else {
    return decltype(field_table<count_to_fill<T>()>::visit(std::declval<T&>(), field_type_lister{})){};
  }
}

template <class... Fields>
type_list<as_value<Fields>...> as_values(type_list<Fields...> /*fields*/);

/// A `type_list` of what its fields are filled with.
template <class T>
using fields_to_fill = decltype(as_values(declared_fields<T>()));

/// A parameter that only a task can fill.
template <class P>
inline constexpr bool is_task_view = false;

/// The kinds of view that a type is, or has among its fields at any depth.
struct view_kinds {
  bool of_calls = false;
  bool of_tasks = false;
};

template <class T>
constexpr view_kinds views_in();

template <class... Fields>
constexpr view_kinds views_among(type_list<Fields...> /*fields*/) {
  return {(views_in<Fields>().of_calls || ...), (views_in<Fields>().of_tasks || ...)};
}

template <class T>
constexpr view_kinds views_in() {
  if constexpr (is_span<T> || is_string_view<T> || is_task_view<T>) {
    return {!is_task_view<T>, is_task_view<T>};
  } else if constexpr (standard_array<T>) {
    return views_in<as_value<typename T::value_type>>();
  } else if constexpr (form_of<T>() != form::plain_struct && form_of<T>() != form::fields_unreadable) {
    return {};
  } else if constexpr (count_to_fill<T>() == 0) {
    return {};
  } else {
    return views_among(fields_to_fill<T>{});
  }
}

/// It cannot cross as a value, so it is built where it is used.
template <class T>
concept struct_with_views = std::is_aggregate_v<T> && std::is_class_v<T> && views_in<T>().of_calls;

/// Says why that many arguments cannot fill it, or is true.
template <class Struct, std::size_t Count>
constexpr bool check_field_count() {
  if constexpr (is_field_pack<Struct>) {
    static_assert(never<Struct>,
                  "ferry: ferry::fields needs to know its struct. Declare the type of that parameter, in a callable "
                  "that is neither generic nor overloaded, and pass one argument per parameter.");
  } else if constexpr (count_to_fill<Struct>() == 0) {
    static_assert(never<Struct>,
                  "ferry: ferry::fields fills a plain struct: one with no constructor, no reference, no fields in a "
                  "base, and 1 to 64 public fields. Split a larger one into nested structs.");
  } else if constexpr (count_to_fill<Struct>() != Count) {
    static_assert(Count > count_to_fill<Struct>(),
                  "ferry: ferry::fields has fewer arguments than the struct has fields. Pass one for each, in order.");
    static_assert(Count < count_to_fill<Struct>(),
                  "ferry: ferry::fields has more arguments than the struct has fields. Pass one for each, in order, "
                  "and another ferry::fields for a nested struct.");
  } else {
    return true;
  }
  return false;
}

template <class Field, class Value>
void assign_field(Field& field, Value&& value) {
  if constexpr (std::is_array_v<Field>) {
    for (std::size_t i = 0; i < std::extent_v<Field>; ++i) assign_field(field[i], std::move(value[i]));
  } else {
    field = std::forward<Value>(value);
  }
}

/// Braces cannot take a C array as one value, and would want one for an empty base.
template <class Struct, class... Fields>
constexpr bool is_built_by_braces(type_list<Fields...> /*fields*/) {
  return bases_of<Struct>().empty_bases == 0 && !(std::is_array_v<Fields> || ...);
}

/// From a value of each of its `fields_to_fill`.
template <class Struct, class... Values>
Struct build_struct(Values&&... values) {
  if constexpr (is_built_by_braces<Struct>(decltype(declared_fields<Struct>()){})) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"  // A bit-field is filled as its declared type.
    return Struct{std::forward<Values>(values)...};
#pragma GCC diagnostic pop
  } else {
    Struct built{};
    visit_fields(built,
                 [&](auto /*types*/, auto&... each) { (assign_field(each, std::forward<Values>(values)), ...); });
    return built;
  }
}

}  // namespace ferry::detail
