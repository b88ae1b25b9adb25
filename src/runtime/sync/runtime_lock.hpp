#pragma once

#include "base/spin_lock.hpp"

#include <mutex>

namespace ferry::detail {

/// Guards the whole runtime of a process: transports, queues, tables and completions. It is never held while user
/// code runs or a large block is copied. It outlives the runtime, as futures do. A part that needs it says so with
/// `runtime_lock.assert_held()`.
alignas(64) inline constinit spin_lock runtime_lock;

using runtime_guard = std::lock_guard<spin_lock>;

}  // namespace ferry::detail
