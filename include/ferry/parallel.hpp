// Loops that run where their caller does: on the cores of a CPU target, or as kernels on a CUDA target.
#pragma once

#include <ferry/detail/device/cpu_loops.hpp>
#include <ferry/detail/device/nvcc_closure.hpp>
#include <ferry/detail/device/reduction.hpp>
#include <ferry/detail/device/running_device.hpp>
#include <ferry/kernel.hpp>

#include <cstddef>

// The inline namespace keeps the linker from taking one compiler's instance of a loop for the other's.
#if defined(__CUDACC__)
#include <ferry/detail/device/cuda_launch.hpp>
#define FERRY_DETAIL_COMPILED_FOR cpu_and_cuda
#else
#define FERRY_DETAIL_COMPILED_FOR cpu_only
#endif

namespace ferry {
inline namespace FERRY_DETAIL_COMPILED_FOR {

/// Calls `kernel(i)`, `kernel(i, j)` or `kernel(i, j, k)` once for each index, in no order. The calls must not depend
/// on each other.
///
/// On a CPU it returns when they are done, and throws what a call threw. On a GPU it may return earlier; later loops
/// and the call's future wait for it. Throws `ferry::error` on a device that the kernel was not compiled for.
template <std::size_t Rank, class Kernel>
void parallel_for(shape<Rank> indices, const Kernel& kernel) {
  if constexpr (detail::check_kernel<Rank, Kernel>()) {
    const device where = detail::running_device();
    if (where == device::cpu) return detail::for_on_cpu(indices, detail::closure_in(kernel));
#if defined(__CUDACC__)
    if (where == device::cuda) return detail::for_on_cuda(indices, kernel);
#endif
    detail::throw_not_compiled_for(where);
  }
}

/// Folds the kernel's values, in the order of their indices, with an associative `operation` whose identity is
/// `identity`. The result has the identity's type, and a narrower type than the values' is a compile error.
/// On a CPU it has the same bits on any number of cores, and on a GPU the same bits every time.
template <std::size_t Rank, class T, class Operator, class Kernel>
T parallel_reduce(shape<Rank> indices, const T& identity, const Operator& operation, const Kernel& kernel) {
  if constexpr (detail::check_reduction<Rank, T, Operator, Kernel>()) {
    constexpr bool commutes = detail::commutes<Operator, T>;
    const auto& combine = detail::operation_in(operation);
    const device where = detail::running_device();
    if (where == device::cpu) {
      return detail::reduce_on_cpu<commutes>(indices, identity, detail::closure_in(combine),
                                             detail::closure_in(kernel));
    }
#if defined(__CUDACC__)
    if (where == device::cuda) return detail::reduce_on_cuda<commutes>(indices, identity, combine, kernel);
#endif
    detail::throw_not_compiled_for(where);
  } else {
    return identity;
  }
}

// These let a count, `{rows, columns}` or `{planes, rows, columns}` stand for a shape.

template <class Kernel>
void parallel_for(shape<1> indices, const Kernel& kernel) {
  parallel_for<1, Kernel>(indices, kernel);
}
template <class Kernel>
void parallel_for(shape<2> indices, const Kernel& kernel) {
  parallel_for<2, Kernel>(indices, kernel);
}
template <class Kernel>
void parallel_for(shape<3> indices, const Kernel& kernel) {
  parallel_for<3, Kernel>(indices, kernel);
}

template <class T, class Operator, class Kernel>
T parallel_reduce(shape<1> indices, const T& identity, const Operator& operation, const Kernel& kernel) {
  return parallel_reduce<1, T, Operator, Kernel>(indices, identity, operation, kernel);
}
template <class T, class Operator, class Kernel>
T parallel_reduce(shape<2> indices, const T& identity, const Operator& operation, const Kernel& kernel) {
  return parallel_reduce<2, T, Operator, Kernel>(indices, identity, operation, kernel);
}
template <class T, class Operator, class Kernel>
T parallel_reduce(shape<3> indices, const T& identity, const Operator& operation, const Kernel& kernel) {
  return parallel_reduce<3, T, Operator, Kernel>(indices, identity, operation, kernel);
}

}  // namespace FERRY_DETAIL_COMPILED_FOR
}  // namespace ferry

#undef FERRY_DETAIL_COMPILED_FOR
