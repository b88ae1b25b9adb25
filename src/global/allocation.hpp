#pragma once

#include <ferry/detail/memory/resource.hpp>
#include <ferry/target.hpp>

#include <cstdint>
#include <span>

namespace ferry::detail {

/// Throws unless there are some, and they are distinct, live CPU targets. `whole` is as in "a team".
void check_cpu_targets(std::span<const target> chosen, const char* whole);

/// What the first word of a part's block holds while the array lives. Whatever has that memory afterwards differs
/// there, but for a chance of one in 2^63.
std::uint64_t stamp_of(const resource& block) noexcept;

}  // namespace ferry::detail
