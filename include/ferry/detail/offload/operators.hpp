// What the operator of a reduction must be, for its result to be that of a serial fold.
#pragma once

#include <ferry/detail/offload/callables.hpp>

#include <type_traits>

namespace ferry::detail {

/// Whether a number loses its fraction, or some of its range or digits. A test for zero is taken to be meant.
template <class From, class To>
constexpr bool loses_digits() {
  if constexpr (!std::is_arithmetic_v<From> || !std::is_arithmetic_v<To> || std::is_same_v<To, bool>) {
    return false;
  } else if constexpr (std::is_floating_point_v<From> != std::is_floating_point_v<To>) {
    return std::is_floating_point_v<From>;
  } else {
    return sizeof(To) < sizeof(From);
  }
}

template <class Operator, class Value>
constexpr bool operator_narrows() {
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
  } else if constexpr (operator_narrows<Operator, Value>() ||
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
