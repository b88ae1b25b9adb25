// The vocabulary of `parallel_for` and `parallel_reduce`.
#pragma once

#include <ferry/range.hpp>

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

/// Promises that the order of an operator's operands does not matter, so that `parallel_reduce` can vectorise it.
/// The standard operators on numbers, such as `std::plus`, need no such promise.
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
