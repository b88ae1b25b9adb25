// What can be known of a kernel and an operator at compile time.
#pragma once

#include <ferry/detail/base/narrowing.hpp>
#include <ferry/kernel.hpp>

#include <cstddef>
#include <functional>
#include <type_traits>
#include <utility>

namespace ferry::detail {

template <class Operator, template <class> class... Templates>
struct is_one_of : std::false_type {};
template <class T, template <class> class Operator, template <class> class... Templates>
struct is_one_of<Operator<T>, Templates...> : std::disjunction<std::is_same<Operator<T>, Templates<T>>...> {};

template <class Operator, class T>
inline constexpr bool commutes =
    std::is_arithmetic_v<T> && is_one_of<Operator, std::plus, std::multiplies, std::bit_and, std::bit_or, std::bit_xor,
                                         std::logical_and, std::logical_or>::value;
template <class Operator, class T>
inline constexpr bool commutes<commutative<Operator>, T> = true;
template <class T>
inline constexpr bool commutes<minimum, T> = std::is_arithmetic_v<T>;
template <class T>
inline constexpr bool commutes<maximum, T> = std::is_arithmetic_v<T>;

template <class Operator>
constexpr const Operator& operation_in(const Operator& operation) noexcept {
  return operation;  // NOLINT(bugprone-return-const-ref-from-parameter): it is given no temporary.
}
template <class Operator>
constexpr const Operator& operation_in(const commutative<Operator>& promise) noexcept {
  return promise.operation;
}

template <std::size_t Rank, class Kernel, class... Indices>
struct kernel_result : kernel_result<Rank - 1, Kernel, std::size_t, Indices...> {};
template <class Kernel, class... Indices>
struct kernel_result<0, Kernel, Indices...> : std::invoke_result<const Kernel&, Indices...> {};

template <std::size_t Rank, class Kernel>
constexpr bool check_kernel() {
  constexpr bool takes_indices = requires { typename kernel_result<Rank, Kernel>::type; };
  static_assert(takes_indices,
                "ferry: a kernel takes one std::size_t per dimension, and cannot be mutable. For two dimensions write "
                "parallel_for({rows, columns}, [=] FERRY_KERNEL(std::size_t i, std::size_t j) { ... }).");
  return takes_indices;
}

template <class T, class Left, class Right>
using narrows_either =
    std::bool_constant<narrows<T, std::remove_cvref_t<Left>>() || narrows<T, std::remove_cvref_t<Right>>()>;

// These see the parameters of an operator that is no template.
template <class T, class Result, class Left, class Right>
narrows_either<T, Left, Right> narrows_operands(Result (*)(Left, Right));
template <class T, class Result, class Class, class Left, class Right>
narrows_either<T, Left, Right> narrows_operands(Result (Class::*)(Left, Right) const);

template <class Operator>
inline constexpr bool is_logical = is_one_of<Operator, std::logical_and, std::logical_or>::value;

/// Whether the operator takes a narrower type than `T`, or returns a wider or a narrower one.
template <class T, class Operator>
constexpr bool operator_narrows() {
  using result = std::remove_cvref_t<std::invoke_result_t<const Operator&, T, T>>;
  constexpr bool is_promoted = std::is_integral_v<T> && sizeof(T) < sizeof(int) && std::is_same_v<result, int>;
  if constexpr (is_logical<Operator>) {
    return false;
  } else {
    return (narrows<result, T>() && !is_promoted) || (narrows<T, result>() && !std::is_same_v<result, bool>) ||
           requires { requires decltype(narrows_operands<T>(&Operator::operator()))::value; } ||
           requires(Operator& function) { requires decltype(narrows_operands<T>(function))::value; };
  }
}

template <std::size_t Rank, class T, class Operator, class Kernel>
constexpr bool check_reduction() {
  if constexpr (check_kernel<Rank, Kernel>()) {
    using value = std::remove_cvref_t<typename kernel_result<Rank, Kernel>::type>;
    using operation = std::remove_cvref_t<decltype(operation_in(std::declval<const Operator&>()))>;
    constexpr bool converts = std::is_convertible_v<value, T>;
    constexpr bool only_tests_truth = std::is_same_v<T, bool> && is_logical<operation>;
    constexpr bool narrows_values = narrows<value, T>() && !only_tests_truth;
    constexpr bool truncates = narrows_values && std::is_integral_v<T> && std::is_floating_point_v<value>;
    constexpr bool combines = std::is_invocable_r_v<T, const operation&, T, T>;
    static_assert(converts, "ferry: the kernel of a reduction must return a value of the identity's type.");
    static_assert(!truncates,
                  "ferry: the identity is an integer, which would truncate the kernel's values. Write 0.0, not 0.");
    static_assert(
        !narrows_values || truncates,
        "ferry: the identity has a narrower type than the kernel's values, and the result has the identity's. "
        "Write 0L for long values and 0.0 for double ones, or cast in the kernel.");
    static_assert(combines, "ferry: the operator must take two values of the identity's type, and return one.");
    if constexpr (combines) {
      constexpr bool narrows_totals = operator_narrows<T, operation>();
      static_assert(!narrows_totals,
                    "ferry: the operator and the identity differ in type, so each step would be narrowed. Give the "
                    "identity, and the operator's parameters and result, the type that the result should have.");
      return converts && !narrows_values && !narrows_totals;
    } else {
      return false;
    }
  } else {
    return false;
  }
}

}  // namespace ferry::detail
