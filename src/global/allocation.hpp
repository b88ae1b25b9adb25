#pragma once

#include <ferry/target.hpp>

#include <span>

namespace ferry::detail {

/// Throws unless there are some, and they are distinct, live CPU targets. `whole` is as in "a team".
void check_cpu_targets(std::span<const target> chosen, const char* whole);

}  // namespace ferry::detail
