// Refuses an object that is reached through a reference to its base: only the base would cross.
#pragma once

#include <type_traits>
#include <typeinfo>
#include <utility>

namespace ferry::detail {

[[noreturn]] void throw_sliced(const std::type_info& whole, const std::type_info& base);

/// A base that names the class derived from it, and so may cast itself to that.
template <class Base, class Derived>
inline constexpr bool is_crtp_base_of = false;
template <template <class...> class Base, class... Arguments, class Derived>
inline constexpr bool is_crtp_base_of<Base<Arguments...>, Derived> = (std::is_same_v<Arguments, Derived> || ...);

/// Throws `ferry::error` if a copy of `object` as a `Base` would not behave as it does.
template <class Base, class T>
void check_not_sliced(const T& object) {
  if constexpr (std::is_polymorphic_v<Base> && !std::is_final_v<Base>) {
    if (typeid(object) != typeid(Base)) throw_sliced(typeid(object), typeid(Base));
  } else if constexpr (is_crtp_base_of<Base, T>) {
    throw_sliced(typeid(T), typeid(Base));
  }
}

/// For a reference that is about to be copied.
template <class T>
T&& unsliced(T&& object) {
  if constexpr (std::is_class_v<std::remove_cvref_t<T>>) check_not_sliced<std::remove_cvref_t<T>>(object);
  return std::forward<T>(object);
}

/// For what initialises a parameter `P`. One that is taken by value slices in a local call too.
template <class P, class Argument>
void check_binds_whole(Argument& argument) {
  using base = std::remove_cvref_t<P>;
  if constexpr (std::is_reference_v<P> && std::is_class_v<base>) {
    if constexpr (std::is_convertible_v<Argument*, const base*>) {
      check_not_sliced<base>(argument);
    } else if constexpr (std::is_polymorphic_v<base> && std::is_convertible_v<Argument&, const volatile base&>) {
      const base& bound = argument;  // As through a `std::reference_wrapper`: no temporary binds to the above.
      check_not_sliced<base>(bound);
    }
  }
}

}  // namespace ferry::detail
