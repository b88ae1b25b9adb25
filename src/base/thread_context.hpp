#pragma once

#include "base/time.hpp"

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace ferry::detail {

class fiber;

/// What ferry knows about a thread.
struct thread_context {
  fiber* running_fiber = nullptr;
  std::uint32_t strand = 0;        ///< Whose order the operations issued here keep; 0 until first used.
  bool serves_calls = false;       ///< This is the thread that a CPU target's calls share.
  bool runs_no_cpu_calls = false;  ///< It serves a GPU, or works behind the program's back.
  bool passes_errors_on = false;   ///< It is ferry's, and what is thrown in it ends in a future or a reply.
  bool shares_core = false;        ///< Its last yield ran another thread, or the next is sure to.
  bool expects_long_wait = false;
  bool is_waiting = false;                 ///< In ferry, and not in a job.
  std::atomic<int> id{0};                  ///< The kernel's; 0 until it has run a fiber.
  time_point no_yield_until{};             ///< Set when a yield has cost it a whole time slice.
  const std::byte* stack_floor = nullptr;  ///< The lowest address of the stack in use; null until first used.
  void* traced_slice = nullptr;            ///< What is recording the running job, if anything.
  void* kernel_failure = nullptr;          ///< Where `fail` records, while a kernel runs.
  void* exception_state = nullptr;         ///< The C++ runtime's record of exceptions in flight.
};

[[gnu::tls_model("initial-exec")]] inline constinit thread_local thread_context own_thread_context;

/// Only for a function that never waits, and is not inlined into one that does.
inline thread_context& unswitched_thread_context() noexcept { return own_thread_context; }

/// A fiber may resume on another thread, so never keep the result across a wait.
thread_context& this_thread_context() noexcept;

/// Bytes left on the stack in use.
std::size_t stack_room() noexcept;

}  // namespace ferry::detail
