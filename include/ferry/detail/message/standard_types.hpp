// Recognises standard types by their members. Including their headers would cost every user a second per file.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

namespace ferry::detail {

template <class T>
constexpr bool is_named_std() {
  const std::string_view signature = __PRETTY_FUNCTION__;
  const std::string_view marker = "T = ";
  return signature.substr(signature.find(marker) + marker.size()).starts_with("std::");
}

template <class T>
constexpr bool is_named_lambda() {
  const std::string_view signature = __PRETTY_FUNCTION__;
  const std::string_view name = signature.substr(signature.find("T = "));
  const bool as_gcc_prints =
      name.find("<lambda(") != std::string_view::npos && (name.ends_with(")>]") || name.ends_with("mutable>]"));
  const bool as_nvcc_prints = name.starts_with("T = lambda [");
  return as_gcc_prints || as_nvcc_prints || name.starts_with("T = (lambda at ");
}

/// A user's class that merely looks like a container may have state that its elements do not show.
template <class T>
concept standard_class = std::is_class_v<T> && is_named_std<T>();

template <class T>
inline constexpr bool is_span = false;
template <class T, std::size_t Extent>
inline constexpr bool is_span<std::span<T, Extent>> = true;

template <class T>
inline constexpr bool is_string_view = false;
template <class Char, class Traits>
inline constexpr bool is_string_view<std::basic_string_view<Char, Traits>> = true;

template <class T>
concept standard_tuple = standard_class<T> && requires { std::tuple_size<T>::value; };

template <class T>
concept standard_array = standard_tuple<T> && requires(T& array) { array.data(); };

template <class T>
concept standard_container = standard_class<T> && requires(T& container) {
  typename T::allocator_type;
  container.begin();
  container.clear();
};

template <class T>
concept standard_adaptor = standard_class<T> && requires(T& adaptor) {
  typename T::container_type;
  adaptor.pop();
};

template <class T>
concept standard_valarray = standard_class<T> && requires(T& array) { array.cshift(1); };

template <class T>
concept standard_optional = standard_class<T> && requires(T& optional) {
  typename T::value_type;
  optional.has_value();
  optional.reset();
};

template <class T>
concept standard_variant = standard_class<T> && requires(T& variant) { variant.valueless_by_exception(); };

template <class T>
concept standard_complex = standard_class<T> && requires(T& number) { number.imag(); };

template <class T>
concept standard_duration = standard_class<T> && requires(T& length) {
  typename T::period;
  length.count();
};

template <class T>
concept standard_time_point = standard_class<T> && requires(T& point) { point.time_since_epoch(); };

template <class T>
concept standard_path = standard_class<T> && requires(T& path) { path.lexically_normal(); };

template <class T>
concept standard_unique_ptr = standard_class<T> && requires(T& pointer) {
  typename T::deleter_type;
  *pointer;
};

/// Refers to memory that it does not carry: views, shared and weak pointers, reference wrappers, iterators.
template <class T>
concept standard_address = is_span<T> || is_string_view<T> ||
                           (standard_class<T> && (requires { typename T::element_type; } ||
                                                  requires { typename T::iterator_category; } ||
                                                  requires(T& wrapper) { static_cast<typename T::type&>(wrapper); }));

}  // namespace ferry::detail
