// While one thread ends the job from `exit`, the program's other threads must start nothing new, or it would never end.
// They are stopped where they next use ferry, as the end of the process is about to stop them anyway.
#pragma once

namespace ferry::detail {

/// Makes the calling thread the only one of the program's that goes on.
void close_exit_gate() noexcept;

[[nodiscard]] bool is_exit_gate_closed() noexcept;

/// Does not return in a thread that has to stop. Needs the runtime's lock, and then gives it up.
void stop_here_if_exiting() noexcept;

}  // namespace ferry::detail
