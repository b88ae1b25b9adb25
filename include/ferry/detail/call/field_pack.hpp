// What `ferry::fields` returns. It knows nothing of the struct that it will fill.
#pragma once

#include <ferry/buffer.hpp>

#include <array>
#include <cstddef>
#include <string>
#include <type_traits>
#include <utility>

namespace ferry::detail {

template <std::size_t Index, class T>
struct pack_element {
  T value;
};

template <class Indices, class... Ts>
struct pack_elements;

/// Unlike a `std::tuple`, it builds its elements from left to right, and needs none of them to be movable.
template <std::size_t... Indices, class... Ts>
struct pack_elements<std::index_sequence<Indices...>, Ts...> : pack_element<Indices, Ts>... {
  template <class... Sources>
  explicit pack_elements(std::in_place_t /*tag*/, Sources&&... sources)
      : pack_element<Indices, Ts>{static_cast<Ts>(std::forward<Sources>(sources))}... {}

  /// Returns `visit(elements...)`.
  template <class Visitor>
  decltype(auto) apply(Visitor visit) const {  // NOLINT(modernize-use-nodiscard): it may be void.
    return visit(static_cast<const pack_element<Indices, Ts>&>(*this).value...);
  }
  template <class Visitor>
  decltype(auto) apply(Visitor visit) {
    return visit(static_cast<pack_element<Indices, Ts>&>(*this).value...);
  }
};

/// One object, or one reference, for each field of a struct.
template <class... Ts>
struct field_pack : pack_elements<std::index_sequence_for<Ts...>, Ts...> {
  using types = type_list<Ts...>;
  using pack_elements<std::index_sequence_for<Ts...>, Ts...>::pack_elements;
};

/// To build each element of a pack from the same source.
template <class Element, class Source>
Source& once_for(Source& source) noexcept {
  return source;
}

template <class T>
inline constexpr bool is_field_pack = false;
template <class... Ts>
inline constexpr bool is_field_pack<field_pack<Ts...>> = true;

template <class Argument>
concept fields_argument = is_field_pack<std::remove_cvref_t<Argument>>;

template <class T>
struct array_as_value {
  using type = T;
};
template <class T, std::size_t Count>
struct array_as_value<T[Count]> {
  using type = std::array<typename array_as_value<T>::type, Count>;
};

/// `T`, but a `std::array` for a C array, which can be neither passed nor returned.
template <class T>
using as_value = typename array_as_value<std::remove_cv_t<T>>::type;

template <class T>
concept small_plain_value = std::is_trivially_copyable_v<T> && sizeof(T) <= 4096;

/// How a pack holds an argument: by what this returns.
template <class Argument>
decltype(auto) hold(Argument&& argument) {
  using given = std::remove_cvref_t<Argument>;
  if constexpr (std::is_function_v<given>) {
    return &argument;
  } else if constexpr (std::is_array_v<given>) {
    if constexpr (small_plain_value<given> && !std::is_same_v<std::remove_extent_t<given>, char>) {
      return from_bytes<as_value<given>>(reinterpret_cast<const std::byte*>(&argument));
    } else {
      return static_cast<const given&>(argument);
    }
  } else if constexpr (!std::is_lvalue_reference_v<Argument> || small_plain_value<given> ||
                       std::is_same_v<given, std::string>) {
    return given(std::forward<Argument>(argument));
  } else if constexpr (remote_range<given>) {
    return buffer_slice<typename given::value_type>(argument);
  } else {
    return argument;
  }
}

template <class Argument>
using held_as = decltype(hold(std::declval<Argument>()));

}  // namespace ferry::detail
