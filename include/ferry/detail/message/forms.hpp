// Decides how a type crosses, or why it cannot.
#pragma once

#include <ferry/detail/message/fields.hpp>
#include <ferry/detail/message/hidden_addresses.hpp>
#include <ferry/detail/message/standard_types.hpp>
#include <ferry/send_as_bytes.hpp>

#include <bit>
#include <type_traits>

namespace ferry::detail {

class writing_archive;

enum class form {
  bytes,
  boolean,
  long_double,
  code_pointer,
  self_described,
  empty,
  plain_struct,
  array,
  container,
  adaptor,
  valarray,
  tuple,
  optional,
  variant,
  complex,
  chrono_duration,
  chrono_time_point,
  path,
  unique_ptr,
  // Refused:
  address,
  fields_in_base,
  fields_unreadable,
  too_many_fields,
  opaque,
};

template <class T>
concept has_serialize_member = requires(T& value, writing_archive& archive) { value.serialize(archive); };

template <class T>
concept has_serialize_function = requires(T& value, writing_archive& archive) { serialize(archive, value); };

/// A constant `bit_cast` fails on a type that holds a pointer, a reference or a union, even in a private member.
template <class T>
concept provably_address_free = std::is_trivially_copyable_v<T> && requires {
  typename std::bool_constant<(static_cast<void>(std::bit_cast<T>(raw_bytes<T>{})), true)>;
} && !shows_pointer<T>;

template <class T>
constexpr form form_of_standard_class() {
  // clang-format off
  if constexpr (standard_array<T>) return form::array;
  else if constexpr (standard_container<T>) return form::container;
  else if constexpr (standard_adaptor<T>) return form::adaptor;
  else if constexpr (standard_valarray<T>) return form::valarray;
  else if constexpr (standard_complex<T>) return form::complex;
  else if constexpr (standard_tuple<T>) return form::tuple;
  else if constexpr (standard_optional<T>) return form::optional;
  else if constexpr (standard_variant<T>) return form::variant;
  else if constexpr (standard_duration<T>) return form::chrono_duration;
  else if constexpr (standard_time_point<T>) return form::chrono_time_point;
  else if constexpr (standard_path<T>) return form::path;
  else if constexpr (standard_unique_ptr<T>) return form::unique_ptr;
  else if constexpr (standard_address<T>) return form::address;
  else if constexpr (provably_address_free<T>) return form::bytes;
  else return form::opaque;
  // clang-format on
}

template <class T>
constexpr form form_of_aggregate() {
  // clang-format off
  if constexpr (!initialisable_from<T>) return form::fields_unreadable;
  else if constexpr (bases_of<T>().has_fields) return form::fields_in_base;
  else if constexpr (count_elements<T>() > max_fields) return form::too_many_fields;
  else if constexpr (field_count<T> == 0) return form::fields_unreadable;
  else return form::plain_struct;
  // clang-format on
}

template <class T>
constexpr form form_of() {
  // clang-format off
  if constexpr (send_as_bytes<T>) return form::bytes;
  else if constexpr (std::is_same_v<T, bool>) return form::boolean;
  else if constexpr (std::is_same_v<T, long double>) return form::long_double;
  else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) return form::bytes;
  else if constexpr (std::is_pointer_v<T> && std::is_function_v<std::remove_pointer_t<T>>) return form::code_pointer;
  else if constexpr (std::is_pointer_v<T> || std::is_reference_v<T> || std::is_null_pointer_v<T>) return form::address;
  else if constexpr (std::is_array_v<T>) return form::array;
  else if constexpr (has_serialize_member<T> || has_serialize_function<T>) return form::self_described;
  else if constexpr (std::is_empty_v<T> && std::is_default_constructible_v<T>) return form::empty;
  else if constexpr (standard_class<T>) return form_of_standard_class<T>();
  else if constexpr (std::is_class_v<T> && std::is_aggregate_v<T>) return form_of_aggregate<T>();
  else if constexpr (is_named_lambda<T>()) return provably_address_free<T> ? form::bytes : form::opaque;
  else return form::opaque;
  // clang-format on
}

/// What a copy of a type's bytes is good for.
struct byte_layout {
  bool address_free = false;  ///< It is a copy of the value, between like machines.
  bool is_wire_form = false;  ///< It is also what the codec would write: no padding, and nothing to check.
  bool isa_dependent = false;
};

template <class T>
constexpr byte_layout layout_of();

template <class Whole, class... Parts>
constexpr byte_layout layout_of_parts(type_list<Parts...> /*parts*/) {
  return {(layout_of<std::remove_cv_t<Parts>>().address_free && ...),
          (layout_of<std::remove_cv_t<Parts>>().is_wire_form && ...) && (sizeof(Parts) + ...) == sizeof(Whole),
          (layout_of<std::remove_cv_t<Parts>>().isa_dependent || ...)};
}

template <class T>
constexpr byte_layout layout_of() {
  constexpr form kind = form_of<T>();
  if constexpr (kind == form::bytes) {
    return {true, true, false};
  } else if constexpr (kind == form::long_double) {
    return {true, false, true};
  } else if constexpr (!std::is_trivially_copyable_v<T>) {
    return {};
  } else if constexpr (std::is_array_v<T>) {
    return layout_of<std::remove_cv_t<std::remove_extent_t<T>>>();
  } else if constexpr (kind == form::array || kind == form::complex) {
    return layout_of<std::remove_cv_t<typename T::value_type>>();
  } else if constexpr (kind == form::chrono_duration || kind == form::chrono_time_point) {
    return layout_of<typename T::rep>();
  } else if constexpr (kind == form::plain_struct) {
    return layout_of_parts<T>(field_types<T>{});
  } else {
    return {provably_address_free<T>, false, false};
  }
}

/// An array of such values crosses with one `memcpy`.
template <class T>
concept bitwise = layout_of<std::remove_cv_t<T>>().is_wire_form;

}  // namespace ferry::detail
