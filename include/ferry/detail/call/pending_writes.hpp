// Small writes to another node return before they take effect. Whatever could tell of them waits for them first.
#pragma once

#include <atomic>

namespace ferry::detail {

/// Whether one may be on its way, or has failed and nobody has been told. Written under the runtime's lock.
extern std::atomic<bool> has_pending_writes;

enum class on_failed_write : bool { keep_the_error, throw_the_error };

void wait_for_writes(on_failed_write then);

/// Without the runtime's lock.
inline void complete_writes(on_failed_write then = on_failed_write::throw_the_error) {
  if (has_pending_writes.load(std::memory_order_acquire)) [[unlikely]] {
    wait_for_writes(then);
  }
}

}  // namespace ferry::detail
