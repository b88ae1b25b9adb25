#pragma once

#include <ferry/error.hpp>

namespace ferry {

/// What `get()` throws for a call that `future::cancel()` kept from starting. A running call may throw it too.
class cancelled : public error {
 public:
  cancelled() : error("ferry: the call was cancelled") {}
};

/// In a running call, or a thread that it started on a target: whether its caller has cancelled it.
bool cancellation_requested() noexcept;

}  // namespace ferry
