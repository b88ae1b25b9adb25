#pragma once

#include <ham/offload/values.hpp>

#include <tuple>
#include <type_traits>
#include <utility>

/// A functor that calls `&function` with copies of the arguments that follow.
#define f2f(pointer, ...) ham::function<std::decay_t<decltype(pointer)>, pointer>(__VA_ARGS__)

namespace ham {
namespace detail {

template <class Result, class... Parameters>
struct signature {
  static_assert((std::is_convertible_v<const form_of<Parameters>&, Parameters> && ...),
                "ferry: f2f passes copies, so no parameter can be a non-const reference. Return the result instead.");

  using result = std::remove_cvref_t<Result>;
  using arguments = std::tuple<form_of<Parameters>...>;
};

template <class Result, class... Parameters>
signature<Result, Parameters...> signature_of(Result (*)(Parameters...));

struct functor_access;

}  // namespace detail

/// What `f2f` makes.
template <class Pointer, Pointer Function>
class function {
  using signature = decltype(detail::signature_of(Function));

 public:
  using result_type = typename signature::result;

  /// Converts the arguments to the types of the parameters.
  template <class... Arguments>
    requires(!(std::is_same_v<std::remove_cvref_t<Arguments>, function> || ...))
  function(Arguments&&... arguments) : arguments_(std::forward<Arguments>(arguments)...) {}

  /// Calls the function here.
  result_type operator()() const { return std::apply(Function, arguments_); }

 private:
  friend struct detail::functor_access;

  typename signature::arguments arguments_;
};

namespace detail {

/// The values from which a functor can be made again: the arguments of a `function`, or else a copy of it.
struct functor_access {
  template <class Functor>
  static std::tuple<const Functor&> parts_of(const Functor& functor) noexcept {
    return {functor};
  }

  template <class Pointer, Pointer Function>
  static const auto& parts_of(const function<Pointer, Function>& functor) noexcept {
    return functor.arguments_;
  }
};

}  // namespace detail
}  // namespace ham
