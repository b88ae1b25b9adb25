// The vocabulary of `parallel_for` and `parallel_reduce`.
#pragma once

#include <ferry/range.hpp>

#include <type_traits>
#include <utility>

#if defined(__NVCC__) && defined(__CUDACC__)
#if !defined(__CUDACC_EXTENDED_LAMBDA__) || !defined(__CUDACC_RELAXED_CONSTEXPR__)
#error "ferry: nvcc needs --extended-lambda --expt-relaxed-constexpr. Add both, or link ferry::ferry in CMake."
#endif
#endif

/// Marks a lambda, an `operator()` or a function that a kernel calls, so that nvcc compiles it for the GPU too.
#if defined(__CUDACC__)
#define FERRY_KERNEL __host__ __device__
#else
#define FERRY_KERNEL
#endif

/// Marks a helper that takes spans, tiles or views. It is `FERRY_KERNEL` and always inlined, so that the loop around it
/// still vectorises.
#define FERRY_INLINE FERRY_KERNEL inline __attribute__((always_inline))

// Defined where `FERRY_KERNEL` code may be running on a CUDA device, as the test of whether it is.
#if defined(__CUDA_ARCH__)
#define FERRY_DETAIL_ON_CUDA true
#endif

namespace ferry {
namespace detail {

template <class T>
FERRY_KERNEL constexpr bool is_nan(const T& value) noexcept {
  if constexpr (std::is_floating_point_v<T>) {
    return value != value;  // NOLINT(misc-redundant-expression): <cmath> is slow to compile.
  } else {
    return false;
  }
}

}  // namespace detail

/// An operator that gives the smaller of two values, or a NaN if either is one, so that a reduction never hides that.
struct minimum {
  template <class T>
  FERRY_KERNEL constexpr T operator()(const T& left, const T& right) const {
    const T smaller = right < left ? right : left;
    return detail::is_nan(right) ? right : smaller;
  }
};

/// The same for the larger.
struct maximum {
  template <class T>
  FERRY_KERNEL constexpr T operator()(const T& left, const T& right) const {
    const T larger = left < right ? right : left;
    return detail::is_nan(right) ? right : larger;
  }
};

/// Promises that the order of an operator's operands does not matter, so that `parallel_reduce` can vectorise it.
/// The standard operators on numbers, such as `std::plus`, and `minimum` and `maximum` need no such promise.
template <class Operator>
struct commutative {
  Operator operation;  ///< The operator itself.

  /// Applies it, so that it serves wherever ferry takes an operator.
  template <class Left, class Right>
  auto operator()(Left&& left, Right&& right) const
      -> decltype(operation(std::forward<Left>(left), std::forward<Right>(right))) {
    return operation(std::forward<Left>(left), std::forward<Right>(right));
  }
};

template <class Operator>
commutative(Operator) -> commutative<Operator>;

}  // namespace ferry
