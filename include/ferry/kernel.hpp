// The vocabulary of `parallel_for` and `parallel_reduce`.
#pragma once

#include <concepts>
#include <cstddef>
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

namespace ferry {

namespace detail {
[[noreturn]] void throw_negative_extent(long long extent);
[[noreturn]] void throw_oversized_shape();
}  // namespace detail

/// The extents of a loop nest, outermost first: the last index is the one that should be contiguous in memory.
/// Throws `ferry::error` for a negative extent, or a product of 2^63 or more.
template <std::size_t Rank>
class shape {
  static_assert(Rank >= 1 && Rank <= 3, "ferry: a shape has 1 to 3 dimensions. Loop over the rest in the kernel.");

 public:
  /// One extent for each dimension, of any integer types.
  template <std::integral... Extents>
    requires(sizeof...(Extents) == Rank)
  shape(Extents... extents) : extents_{checked(extents)...} {
    for (const std::size_t extent : extents_) {
      if (__builtin_mul_overflow(size_, extent, &size_) || size_ > max_size) detail::throw_oversized_shape();
    }
  }

  /// The number of dimensions.
  static constexpr std::size_t rank() noexcept { return Rank; }

  /// The number of indices along one. As a kernel can call it, it does not check its argument.
  [[nodiscard]] constexpr std::size_t extent(std::size_t dimension) const noexcept { return extents_[dimension]; }

  /// The product of the extents.
  [[nodiscard]] constexpr std::size_t size() const noexcept { return size_; }

 private:
  static constexpr std::size_t max_size = ~std::size_t{0} / 2;

  template <class Extent>
  static std::size_t checked(Extent extent) {
    if constexpr (std::is_signed_v<Extent>) {
      if (extent < 0) detail::throw_negative_extent(extent);
    }
    return static_cast<std::size_t>(extent);
  }

  std::size_t extents_[Rank];
  std::size_t size_ = 1;
};

template <class... Extents>
shape(Extents...) -> shape<sizeof...(Extents)>;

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
