#pragma once

#include <ferry/detail/call/invocation.hpp>

#include <type_traits>
#include <utility>

namespace ferry {

namespace detail {

template <auto Function>
struct named_function {
  using ferry_parameters = decltype(parameters_of(Function));

  template <class... Arguments>
  auto operator()(Arguments&&... arguments) const -> decltype(Function(std::forward<Arguments>(arguments)...)) {
    return Function(std::forward<Arguments>(arguments)...);
  }
};

template <class Class, class Method, class... Ps>
type_list<Class&, Ps...> with_object(Method Class::*, type_list<Ps...>);

template <auto Method>
  requires std::is_member_function_pointer_v<decltype(Method)>
struct named_function<Method> {
  using ferry_parameters = decltype(with_object(Method, decltype(parameters_of(Method)){}));

  template <class Object, class... Arguments>
  decltype(auto) operator()(Object& object, Arguments&&... arguments) const {
    return (object.*Method)(std::forward<Arguments>(arguments)...);
  }
};

/// Not so for a function that is meant to take a remote object, or to be a task.
template <class... Ps>
constexpr bool are_sendable(type_list<Ps...> /*parameters*/) {
  return !(views_in<std::remove_cvref_t<Ps>>().of_tasks || ...) &&
         ((!std::is_lvalue_reference_v<Ps> ||
           (std::is_const_v<std::remove_reference_t<Ps>> && form_of<std::remove_cvref_t<Ps>>() != form::opaque)) &&
          ...);
}

/// Mentioning a function is enough for this binary to serve it.
template <auto Function>
constexpr named_function<Function> register_function() noexcept {
  using callable = named_function<Function>;
  if constexpr (!std::is_member_function_pointer_v<decltype(Function)> &&
                are_sendable(typename callable::ferry_parameters{})) {
    static_cast<void>(&invocation<callable, typename callable::ferry_parameters>::registration);
  }
  return {};
}

}  // namespace detail

/// The function as a callable that is identified by name and signature, and so crosses between different binaries.
/// The other binary must mention `ferry::fn<Function>` too. To pick an overload, cast it.
template <auto Function>
inline constexpr auto fn = detail::register_function<Function>();

}  // namespace ferry
