// While one thread ends the job from `exit`, the program's other threads must start nothing new, or it would never end.
// They are held where they next use ferry.
#pragma once

namespace ferry::detail {

/// Makes the calling thread the only one of the program's that goes on.
void close_exit_gate() noexcept;
void open_exit_gate() noexcept;

[[nodiscard]] bool is_exit_gate_closed() noexcept;

/// Holds the program's other threads while the gate is closed. Needs the runtime's lock, and releases it meanwhile.
void stop_here_if_exiting() noexcept;

/// Counts the calling thread as one that uses ferry, until it ends.
void note_calling_thread();

[[nodiscard]] bool has_other_calling_threads() noexcept;

}  // namespace ferry::detail
