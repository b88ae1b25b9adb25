// The scratch memory of this process's CPU. It needs no runtime. Thread-safe.
#pragma once

#include <ferry/scratch.hpp>

namespace ferry::detail {

/// Throws `ferry::error` if the machine lacks the memory.
scratch_block* take_cpu_scratch(std::size_t size);

/// Gives the blocks that have not been used for two seconds back to the system. Call it a few times a second.
void trim_cpu_scratch();

}  // namespace ferry::detail
