#include "global/question.hpp"

#include "call/service.hpp"
#include "memory/service.hpp"

namespace ferry::detail {

question::question(runtime_context& runtime, int peer) {
  runtime.peers.check_alive(runtime.peers.target_of(peer));
  runtime.messages.requests().reserve();
  reply_.reset(new request);
  reply_->error_is_reported = true;
  runtime.messages.requests().open(peer, *reply_);
}

bytes_view question::answer(std::size_t expected_size) {
  reply_->collect();
  if (reply_->payload().size() != expected_size) throw_corrupt("an answer has the wrong size");
  return reply_->payload();
}

}  // namespace ferry::detail
