// How the times of kernels reach the trace, which is of a higher layer. Thread-safe.
#pragma once

#include "base/time.hpp"

#include <ferry/detail/device/cpu_loops.hpp>
#include <ferry/device.hpp>

#include <functional>

namespace ferry::detail {

struct kernel_time {
  kernel_site site;
  time_point begin;
  time_point end;
  device kind = device::cpu;
  int ordinal = 0;  ///< Among this process's devices of that kind.
};

/// An empty function ends the tracing. The old one is not called after this returns.
void trace_kernels_with(std::function<void(const kernel_time&)> recorder);

void trace_kernel(const kernel_time& taken) noexcept;

}  // namespace ferry::detail
