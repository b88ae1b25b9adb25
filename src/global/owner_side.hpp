// What a process does with its parts for those of other nodes. Whichever thread polls does it, under the lock.
#pragma once

#include "global/protocol.hpp"

namespace ferry::detail {

class engine;

/// For `elements`, `read` and `write`. It answers, with an error if the array is gone.
void serve_access(engine& runtime, int source, const header& head, reader& in);

}  // namespace ferry::detail
