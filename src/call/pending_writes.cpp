#include <ferry/detail/call/pending_writes.hpp>

#include "call/service.hpp"

namespace ferry::detail {

constinit std::atomic<bool> has_pending_writes{false};

void wait_for_writes(on_failed_write then) {
  const runtime_guard lock(runtime_lock);
  const auto* const calls = service_if_running<call_service>();
  if (calls == nullptr) return;
  const std::exception_ptr failure = calls->await_writes(then);
  if (failure) rethrow_collected(failure);
}

}  // namespace ferry::detail
