#pragma once

#include <chrono>

namespace ferry::detail {

using namespace std::chrono_literals;

using duration = std::chrono::nanoseconds;
using time_point = std::chrono::steady_clock::time_point;

inline constexpr time_point no_deadline = time_point::max();

inline time_point now() noexcept { return std::chrono::steady_clock::now(); }

}  // namespace ferry::detail
