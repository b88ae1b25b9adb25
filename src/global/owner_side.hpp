// What a process does with its parts for those of other nodes. Whichever thread polls does it, under the lock.
#pragma once

#include "global/messages.hpp"

namespace ferry::detail {

class runtime_context;

/// For `elements`, `read` and `write`. It answers, with an error if the array is gone.
void serve_elements(runtime_context& runtime, int source, access_elements head, reader& in);
void serve_access(runtime_context& runtime, int source, access_pattern head, reader& in);

}  // namespace ferry::detail
