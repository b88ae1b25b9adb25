// Which conversions a reduction must not make.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

namespace ferry::detail {

template <class T>
concept is_complex_number = requires(const T& number) {
  typename T::value_type;
  number.imag();
};

template <class T>
concept has_tuple_size = requires { std::tuple_size<T>::value; };

template <class From, class To>
constexpr bool narrows();

template <class From, class To, std::size_t... Places>
constexpr bool narrows_an_element(std::index_sequence<Places...> /*places*/) {
  return (narrows<std::remove_cvref_t<std::tuple_element_t<Places, From>>,
                  std::remove_cvref_t<std::tuple_element_t<Places, To>>>() ||
          ...);
}

/// Whether arithmetic between the two would be done in a wider type than `To`. A change of sign alone is not counted.
template <class From, class To>
constexpr bool narrows() {
  if constexpr (std::is_same_v<From, To>) {
    return false;
  } else if constexpr (std::is_arithmetic_v<From> && std::is_arithmetic_v<To>) {
    if (std::is_floating_point_v<From> != std::is_floating_point_v<To>) return std::is_floating_point_v<From>;
    return std::is_same_v<To, bool> || sizeof(From) > sizeof(To);
  } else if constexpr (is_complex_number<From> && is_complex_number<To>) {
    return narrows<typename From::value_type, typename To::value_type>();
  } else if constexpr (is_complex_number<To>) {
    return narrows<From, typename To::value_type>();
  } else if constexpr (has_tuple_size<From> && has_tuple_size<To>) {
    constexpr std::size_t size = std::tuple_size_v<From> == std::tuple_size_v<To> ? std::tuple_size_v<To> : 0;
    return narrows_an_element<From, To>(std::make_index_sequence<size>());
  } else {
    return false;
  }
}

}  // namespace ferry::detail
