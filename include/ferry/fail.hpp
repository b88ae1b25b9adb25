#pragma once

#include <ferry/detail/device/compiled_for.hpp>
#include <ferry/kernel.hpp>

#if defined(__CUDACC__)
#include <ferry/detail/device/cuda_failure.hpp>
#endif

#include <concepts>
#include <cstddef>

namespace ferry {
namespace detail {
[[gnu::cold]] void record_failure_on_cpu(const char* text, std::size_t index);
}

inline namespace FERRY_DETAIL_COMPILED_FOR {

/// In a kernel: records a failure, and returns. The call then throws `ferry::error` with the text and the lowest such
/// index of the first kernel that has failed, and the device stays usable. Outside a kernel it throws that at once.
template <std::integral Index>
FERRY_KERNEL void fail(const char* text, Index index) {
#if defined(FERRY_DETAIL_ON_CUDA)
  if (FERRY_DETAIL_ON_CUDA) return detail::record_failure_on_cuda(text, static_cast<std::size_t>(index));
#endif
#if !defined(__CUDA_ARCH__)
  detail::record_failure_on_cpu(text, static_cast<std::size_t>(index));
#endif
}

}  // namespace FERRY_DETAIL_COMPILED_FOR
}  // namespace ferry
