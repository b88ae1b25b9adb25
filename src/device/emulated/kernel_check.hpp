#pragma once

#include "device/emulated/kernel_threads.hpp"

#include <string>

namespace ferry::detail {

/// Runs a kernel in several ways, each from the same memory, and keeps the effects of one. The caller holds the memory.
///
/// Throws `ferry::error` if it has called `fail`, if its results differ in a way that shows a mistake, or if it touches
/// what a GPU could not. `device_name` is for those errors. After an `earlier` one of its call, only a fault counts.
void run_and_check(const emulated_job& job, std::uint64_t seed, guarded_memory& memory, kernel_threads& threads,
                   const std::string& device_name, const std::exception_ptr& earlier);

}  // namespace ferry::detail
