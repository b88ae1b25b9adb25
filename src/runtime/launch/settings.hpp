#pragma once

#include <ferry/options.hpp>

namespace ferry::detail {

/// How a host tells a local target where to find it. Not for users.
inline constexpr const char* start_variable = "FERRY_INTERNAL_START";

/// `requested`, overridden by the `FERRY_` variables. Throws `ferry::error` for a bad value.
options with_environment(options requested);

/// Throws `ferry::error` for a trace that could not be written, and warns of each `FERRY_` variable that is unknown.
void check_host_settings(const options& settings);

}  // namespace ferry::detail
