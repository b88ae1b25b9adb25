// A job with no launcher: the host executes its targets itself.
#pragma once

#include "runtime/membership.hpp"

#include <ferry/options.hpp>

namespace ferry::detail {

/// Returns when every target has started.
membership start_local_targets(int argc, char** argv, const options& settings);

bool is_local_target();
membership join_local_host();

}  // namespace ferry::detail
