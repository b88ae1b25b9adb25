#pragma once

#include "offload/protocol.hpp"
#include "transport/network.hpp"

#include <ferry/detail/offload/completion.hpp>

#include <functional>
#include <vector>

namespace ferry::detail {

/// Matches replies to the requests of this process, and sends its own replies. Needs the runtime's lock.
class request_table {
 public:
  explicit request_table(network& net) : net_(net), slots_(1) {}

  /// The number for the message's header.
  std::uint32_t open(request& pending, int peer) {
    if (first_free_ == no_request) [[unlikely]] {
      first_free_ = static_cast<std::uint32_t>(slots_.size());
      slots_.emplace_back();
    }
    slot& taken = slots_[first_free_];
    taken.pending = &pending;
    taken.peer = peer;
    ++open_count_;
    return std::exchange(first_free_, taken.next_free);
  }

  /// Opens a request of the runtime's own. `then` runs under the lock.
  std::uint32_t open(int peer, std::function<void(const request&)> then);

  void on_result(const arrival& message, std::uint32_t number);
  void on_failure(int source, std::uint32_t number, reader& in);
  void fail_all(int peer, const std::exception_ptr& why);

  template <class... Fields>
  void answer(int peer, std::uint32_t number, urgency how, const Fields&... fields) {
    send_message(net_, peer, how, {.kind = message_kind::result, .request = number}, fields...);
  }

  /// With a failure, or with no value if `error` is null.
  void answer_with(int peer, std::uint32_t number, const std::exception_ptr& error);

  [[nodiscard]] bool empty() const noexcept { return open_count_ == 0; }

 private:
  struct slot {
    request* pending = nullptr;
    int peer = 0;
    std::uint32_t next_free = no_request;
  };

  request& close(int source, std::uint32_t number);

  network& net_;
  std::vector<slot> slots_;
  std::uint32_t first_free_ = no_request;
  std::size_t open_count_ = 0;
};

/// Runs `action` under the runtime's lock when `pending` is done. It must not touch `pending`, which may be gone.
void when_done(completion& pending, std::function<void()> action);

}  // namespace ferry::detail
