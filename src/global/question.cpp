#include "global/question.hpp"

#include "runtime/progress_engine.hpp"

namespace ferry::detail {

question::question(engine& runtime, int peer) {
  runtime.peers.check_alive(runtime.peers.target_of(peer));
  runtime.requests.reserve();
  reply_.reset(new request);
  reply_->error_is_reported = true;
  runtime.requests.open(*reply_, peer);
}

bytes_view question::answer(std::size_t expected_size) {
  reply_->collect();
  if (reply_->payload().size() != expected_size) throw_corrupt("an answer has the wrong size");
  return reply_->payload();
}

}  // namespace ferry::detail
