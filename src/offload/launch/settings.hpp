#pragma once

#include <ferry/options.hpp>

namespace ferry::detail {

/// How a host tells a local target where to find it. Not for users.
inline constexpr const char* start_variable = "FERRY_INTERNAL_START";

/// `requested`, overridden by the `FERRY_` variables. Throws `ferry::error` for a bad value.
options with_environment(options requested);

/// Prints a warning for each `FERRY_` variable that ferry does not know.
void report_unknown_variables();

}  // namespace ferry::detail
