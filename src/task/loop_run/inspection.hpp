#pragma once

#include "task/loop_run/array_block.hpp"
#include "task/loop_run/messages.hpp"

namespace ferry::detail {

/// Reads the index arrays of a part, and finds the rows that they name. The blocks must be the CPU's.
inspection_result inspect(const member_plan& plan, std::span<const array_block> blocks);

}  // namespace ferry::detail
