#include <ferry/detail/call/pending_writes.hpp>

#include "runtime/progress_engine.hpp"

namespace ferry::detail {

constinit std::atomic<bool> has_pending_writes{false};

void wait_for_writes(on_failed_write then) {
  const runtime_guard lock(runtime_lock);
  engine* const runtime = engine::if_running();
  if (runtime == nullptr) return;
  const std::exception_ptr failure = runtime->globals().await_writes(then);
  if (failure) rethrow_collected(failure);
}

}  // namespace ferry::detail
