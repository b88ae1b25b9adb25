// The device code of `fail`.
#pragma once

#include <ferry/detail/device/cuda_job.hpp>

#include <cuda_runtime.h>

#include <cstddef>

namespace ferry::detail {

/// `fail` has no parameter for it, so each thread of a kernel stores it first, all of them the same.
__device__ inline cuda_failure_route& route_of_this_block() {
  __shared__ cuda_failure_route route;
  return route;
}

/// Keeps the lowest index of the call's first kernel that fails.
__device__ inline void record_failure_on_cuda(const char* text, std::size_t index) {
  static unsigned lock = 0;
  const cuda_failure_route route = route_of_this_block();
  volatile cuda_failure& record = *route.record;
  const auto is_news = [&] { return record.launch == 0 || (record.launch == route.launch && index < record.index); };
  // The lock is released within the turn that takes it, so that the threads of a warp never wait for each other.
  for (bool is_done = false; !is_done && is_news();) {
    if (atomicCAS(&lock, 0U, 1U) != 0) continue;
    __threadfence_system();
    if (is_news()) {
      std::size_t length = 0;
      for (; length + 1 < sizeof record.text && text[length] != 0; ++length) record.text[length] = text[length];
      record.text[length] = 0;
      record.site = route.site;
      record.index = index;
      __threadfence_system();
      record.launch = route.launch;
    }
    __threadfence_system();
    atomicExch(&lock, 0U);
    is_done = true;
  }
}

}  // namespace ferry::detail
