#pragma once

#include "global/messages.hpp"

#include <memory>

namespace ferry::detail {

class runtime_context;

/// A request to another process whose answer may be dropped, as when an earlier one has failed.
class question {
 public:
  /// Under the runtime's lock. Throws `target_lost`. The caller then sends a message with its `number()`.
  question(runtime_context& runtime, int peer);

  [[nodiscard]] std::uint32_t number() const noexcept { return reply_->number; }

  /// Without the lock. Waits, and throws the answer's error. The bytes last as long as this does.
  bytes_view answer(std::size_t expected_size = 0);

 private:
  struct dropper {
    void operator()(request* reply) const noexcept { reply->abandon(); }
  };

  std::unique_ptr<request, dropper> reply_;
};

}  // namespace ferry::detail
