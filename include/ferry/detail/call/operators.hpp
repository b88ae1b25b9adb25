// What the operator of a reduction must be, for its result to be that of a serial fold.
#pragma once

#include <ferry/detail/base/narrowing.hpp>
#include <ferry/detail/call/callables.hpp>

#include <type_traits>

namespace ferry::detail {

/// A test for zero is taken to be meant.
template <class From, class To>
constexpr bool loses_digits() {
  return !std::is_same_v<To, bool> && narrows<From, To>();
}

template <class Operator, class Value>
constexpr bool result_narrows() {
  return loses_digits<Value, std::remove_cvref_t<std::invoke_result_t<Operator&, Value, Value>>>();
}

template <class Value, class... Ps>
constexpr bool parameters_narrow(type_list<Ps...> /*parameters*/) {
  return (loses_digits<Value, std::remove_cvref_t<Ps>>() || ...);
}

/// `Operator` can be called with two of `Value`.
template <class Operator, class Value>
constexpr bool check_operator() {
  if constexpr (changes_own_state<Operator, Value, Value>) {
    static_assert(never<Operator>,
                  "ferry: the operator of a reduction cannot be mutable, since each target starts from a fresh copy "
                  "of it. Remove the mutable, or make its operator() const.");
  } else if constexpr (result_narrows<Operator, Value>() ||
                       parameters_narrow<Value>(parameters_for<Operator, Value, Value>{})) {
    static_assert(never<Operator>,
                  "ferry: the operator of this reduction takes or returns a narrower type than its values have, and "
                  "would truncate them. Give it their type, or use std::plus<>{} and the like.");
  } else {
    return true;
  }
  return false;
}

}  // namespace ferry::detail
