#pragma once

#include <functional>
#include <thread>

namespace ferry::detail {

/// Starts a thread that takes no asynchronous signals, which are the program's to handle. `name` shows in debuggers.
std::thread start_quiet_thread(const char* name, std::function<void()> body);

}  // namespace ferry::detail
