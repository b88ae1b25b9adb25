#pragma once

#include "runtime/messenger.hpp"

#include <memory>

namespace ferry::detail {

/// A request to another process whose answer may be dropped, as when an earlier one has failed.
class pending_reply {
 public:
  /// Under the runtime's lock. Throws `target_lost`. The caller then sends a message with its `number()`.
  pending_reply(messenger& messages, int peer) {
    messages.peers.check_alive(messages.peers.target_of(peer));
    messages.requests().reserve();
    reply_.reset(new request);
    reply_->error_is_reported = true;
    messages.requests().open(peer, *reply_);
  }

  [[nodiscard]] request_number number() const noexcept { return reply_->number; }

  /// Without the lock. Waits, and throws the answer's error. The bytes last as long as this does.
  bytes_view answer(std::size_t expected_size = 0) {
    reply_->collect();
    if (reply_->payload().size() != expected_size) throw_corrupt("an answer has the wrong size");
    return reply_->payload();
  }

 private:
  struct dropper {
    void operator()(request* reply) const noexcept { reply->abandon(); }
  };

  std::unique_ptr<request, dropper> reply_;
};

}  // namespace ferry::detail
