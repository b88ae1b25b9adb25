// What nvcc compiles without a word, but a GPU cannot run. As far as a loop's types show it, it is refused.
#pragma once

#include <ferry/detail/device/nvcc_closure.hpp>
#include <ferry/detail/device/nvcc_complex.hpp>
#include <ferry/detail/device/running_device.hpp>

#include <complex>
#include <cstddef>
#include <functional>
#include <span>
#include <type_traits>

namespace ferry::detail {

template <class T>
inline constexpr bool reaches_standard_complex = false;
template <class T>
inline constexpr bool reaches_standard_complex<std::complex<T>> = true;
template <class T>
inline constexpr bool reaches_standard_complex<T*> = reaches_standard_complex<std::remove_cv_t<T>>;
template <class T, std::size_t Extent>
inline constexpr bool reaches_standard_complex<std::span<T, Extent>> = reaches_standard_complex<std::remove_cv_t<T>>;

/// Throws `ferry::error`.
template <class... Captures>
void check_captures(const kernel_site& site, capture_list<Captures...> captures) {
  if (!kernels_have_standard_complex && (reaches_standard_complex<std::remove_cv_t<Captures>> || ...)) {
    throw_unfit_for_gpu(site, gpu_misfit::standard_complex);
  }
  refuse_containers(site, captures);
}

/// Through `std::plus` and the like, a call of an operator that is only for the CPU would compile to nothing. Written
/// out, it is an error.
template <class Operator, class T>
__device__ decltype(auto) apply_on_cuda(const Operator& combine, const T& first, const T& second) {
  if constexpr (std::is_same_v<Operator, std::plus<>> || std::is_same_v<Operator, std::plus<T>>) {
    return first + second;
  } else if constexpr (std::is_same_v<Operator, std::multiplies<>> || std::is_same_v<Operator, std::multiplies<T>>) {
    return first * second;
  } else {
    return combine(first, second);
  }
}

}  // namespace ferry::detail
