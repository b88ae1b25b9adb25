#include "runtime/sync/exit_gate.hpp"

#include "base/scope_exit.hpp"
#include "base/thread_context.hpp"
#include "runtime/sync/runtime_lock.hpp"

#include <atomic>

namespace ferry::detail {
namespace {

constinit std::atomic<const thread_context*> exiting_thread{nullptr};
constinit std::atomic<int> calling_threads{0};
constinit thread_local bool is_calling_thread = false;

}  // namespace

void close_exit_gate() noexcept { exiting_thread = &this_thread_context(); }

void open_exit_gate() noexcept {
  exiting_thread = nullptr;
  exiting_thread.notify_all();
}

bool is_exit_gate_closed() noexcept { return exiting_thread != nullptr; }

void stop_here_if_exiting() noexcept {
  const thread_context* const exiting = exiting_thread.load(std::memory_order_relaxed);
  if (exiting == nullptr) return;
  const thread_context& thread = this_thread_context();
  if (&thread == exiting || thread.running_fiber != nullptr || thread.runs_no_cpu_calls) return;
  const unlocked while_held(runtime_lock);
  exiting_thread.wait(exiting);
}

void note_calling_thread() {
  if (this_thread_context().runs_no_cpu_calls) return;
  if (std::exchange(is_calling_thread, true)) return;
  ++calling_threads;
  thread_local const scope_exit at_end_of_thread([] {
    is_calling_thread = false;
    --calling_threads;
  });
}

bool has_other_calling_threads() noexcept { return calling_threads > (is_calling_thread ? 1 : 0); }

}  // namespace ferry::detail
