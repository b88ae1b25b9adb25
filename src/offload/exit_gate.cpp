#include "offload/exit_gate.hpp"

#include "base/thread_context.hpp"
#include "offload/runtime_lock.hpp"

#include <unistd.h>

#include <atomic>

namespace ferry::detail {
namespace {

constinit std::atomic<const thread_context*> exiting_thread{nullptr};

}  // namespace

void close_exit_gate() noexcept { exiting_thread = &this_thread_context(); }

bool is_exit_gate_closed() noexcept { return exiting_thread != nullptr; }

void stop_here_if_exiting() noexcept {
  const thread_context* const exiting = exiting_thread.load(std::memory_order_relaxed);
  if (exiting == nullptr) return;
  const thread_context& thread = this_thread_context();
  if (&thread == exiting || thread.running_fiber != nullptr || thread.runs_no_cpu_calls) return;
  runtime_lock.unlock();
  for (;;) pause();
}

}  // namespace ferry::detail
