// Loops that run where their caller does: on the cores of a CPU target, or as kernels on a GPU.
#pragma once

#include <ferry/detail/device/compiled_for.hpp>
#include <ferry/detail/device/cpu_loops.hpp>
#include <ferry/detail/device/emulated_launch.hpp>
#include <ferry/detail/device/kernel_site.hpp>
#include <ferry/detail/device/nvcc_closure.hpp>
#include <ferry/detail/device/reduction.hpp>
#include <ferry/detail/device/running_device.hpp>
#include <ferry/kernel.hpp>

#if defined(__CUDACC__)
#include <ferry/detail/device/cuda_launch.hpp>
#endif

#include <cstddef>

namespace ferry {
inline namespace FERRY_DETAIL_COMPILED_FOR {

/// Calls `kernel(i)`, `kernel(i, j)` and so on once for each index of a count, a shape or a range, in no order. The
/// calls must not depend on each other.
///
/// On a CPU it returns when they are done, and throws what a call threw. On a GPU it may return earlier; later loops
/// and the call's future wait for it. Throws `ferry::error` on a device that the kernel was not compiled for.
template <detail::count_shape_or_range Indices, class Kernel>
void parallel_for(const Indices& given, const Kernel& kernel,
                  const detail::kernel_site& site = detail::kernel_site::here()) {
  const auto indices = detail::as_indices(given);
  if constexpr (detail::check_kernel<decltype(indices)::rank(), Kernel>()) {
    const device where = detail::running_device();
    if (where == device::cpu) return detail::for_on_cpu(site, indices, detail::closure_in(kernel));
    if (where == device::emulated) return detail::for_on_emulated(site, indices, kernel);
#if defined(__CUDACC__)
    if (where == device::cuda) return detail::for_on_cuda(site, indices, kernel);
#endif
    detail::throw_not_compiled_for(where);
  }
}

/// Folds the kernel's values, in the order of their indices, with an associative `operation` whose identity is
/// `identity`. The result has the identity's type, and a narrower type than the values' is a compile error.
/// On a CPU it has the same bits on any number of cores, and on a GPU the same bits every time.
template <detail::count_shape_or_range Indices, class T, class Operator, class Kernel>
T parallel_reduce(const Indices& given, const T& identity, const Operator& operation, const Kernel& kernel,
                  const detail::kernel_site& site = detail::kernel_site::here()) {
  const auto indices = detail::as_indices(given);
  if constexpr (detail::check_reduction<decltype(indices)::rank(), T, Operator, Kernel>()) {
    constexpr bool commutes = detail::commutes<Operator, T>;
    const auto& combine = detail::operation_in(operation);
    const device where = detail::running_device();
    if (where == device::cpu) {
      return detail::reduce_on_cpu<commutes>(site, indices, identity, detail::closure_in(combine),
                                             detail::closure_in(kernel));
    }
    if (where == device::emulated) return detail::reduce_on_emulated(site, indices, identity, combine, kernel);
#if defined(__CUDACC__)
    if (where == device::cuda) return detail::reduce_on_cuda<commutes>(site, indices, identity, combine, kernel);
#endif
    detail::throw_not_compiled_for(where);
  } else {
    return identity;
  }
}

// These let braces, such as `{rows, columns}`, stand for a shape.

template <std::size_t Rank, class Kernel>
void parallel_for(const detail::any_integer (&extents)[Rank], const Kernel& kernel,
                  const detail::kernel_site& site = detail::kernel_site::here()) {
  ferry::parallel_for(detail::shape_of(extents), kernel, site);
}

template <std::size_t Rank, class T, class Operator, class Kernel>
T parallel_reduce(const detail::any_integer (&extents)[Rank], const T& identity, const Operator& operation,
                  const Kernel& kernel, const detail::kernel_site& site = detail::kernel_site::here()) {
  return ferry::parallel_reduce(detail::shape_of(extents), identity, operation, kernel, site);
}

}  // namespace FERRY_DETAIL_COMPILED_FOR
}  // namespace ferry
