#pragma once

#include <ferry/detail/offload/invocation.hpp>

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

/// Mentioning a function is enough for this binary to serve it.
template <auto Function>
constexpr named_function<Function> register_function() noexcept {
  using callable = named_function<Function>;
  static_cast<void>(&invocation<callable, typename callable::ferry_parameters>::registration);
  return {};
}

}  // namespace detail

/// The function as a callable that is identified by name and signature, and so crosses between different binaries.
/// The other binary must mention `ferry::fn<Function>` too. To pick an overload, cast it.
template <auto Function>
inline constexpr auto fn = detail::register_function<Function>();

}  // namespace ferry
