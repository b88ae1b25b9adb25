#pragma once

#include "device/accelerator.hpp"

#include <span>
#include <utility>

namespace ferry::detail {

/// The source and the destination.
using copy_step = std::pair<strided_bytes, strided_bytes>;

/// On the thread of a device, which is one of the two: copies, and waits. The CPU has a null device. It does not wait
/// for kernels.
void copy_and_wait(std::span<const copy_step> steps, accelerator* from, accelerator* to);

}  // namespace ferry::detail
