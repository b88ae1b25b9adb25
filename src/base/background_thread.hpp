#pragma once

#include <cstddef>
#include <functional>
#include <thread>

namespace ferry::detail {

/// Starts a thread that takes no asynchronous signals, which are the program's to handle. `name` shows in debuggers.
/// Its stack has the system's usual size, or `least_stack` bytes if that is more.
std::thread start_background_thread(const char* name, std::function<void()> body, std::size_t least_stack = 0);

}  // namespace ferry::detail
