#pragma once

#include "runtime/messages.hpp"
#include "transport/network.hpp"

#include <ferry/detail/runtime/completion.hpp>

#include <functional>
#include <vector>

namespace ferry::detail {

/// Matches replies to the requests of this process, and sends its own replies. Needs the runtime's lock.
class request_table {
 public:
  static constexpr std::uint32_t not_a_call = ~std::uint32_t{0};

  explicit request_table(network& net) : net_(net), slots_(1) {}

  /// The number for the message's header.
  std::uint32_t open(request& pending, int peer) {
    reserve();
    return open_reserved(pending, peer, not_a_call);
  }

  [[nodiscard]] bool has_reserve() const noexcept { return first_free_ != no_request; }
  void reserve();

  std::uint32_t open_reserved(request& pending, int peer, std::uint32_t callable) noexcept {
    slot& taken = slots_[first_free_];
    taken.pending = &pending;
    pending.answered_by = peer;
    ++open_count_;
    taken.callable = callable;
    pending.number = std::exchange(first_free_, taken.next_free);
    return pending.number;
  }

  /// Opens a request of the runtime's own. `then` runs under the lock.
  std::uint32_t open(int peer, std::function<void(const request&)> then);

  void on_result(const arrival& message, std::uint32_t number);

  /// Takes a message that fills no more than a line of a ring, if it is a result. Returns whether it did.
  /// The caller wakes the waiting threads.
  bool try_short_result(int source, bytes_view message) noexcept {
    if (message.size() < sizeof(header)) return false;
    const header head = read_header(message.data());
    if (head.kind != message_kind::result || !is_open(source, head.request)) return false;
    request& pending = close(head.request);
    static_assert(sizeof pending.small_ == ring::max_short_frame - sizeof head);
    copy_short_frame<sizeof head>(pending.small_, message);
    pending.payload_size_ = message.size() - sizeof head;
    if (!pending.try_complete_quietly()) pending.complete_locked();
    return true;
  }

  void fail(int source, std::uint32_t number, std::exception_ptr error);
  void fail_all(int peer, const std::function<std::exception_ptr(unit_number)>& why);

  template <class... Fields>
  void answer(int peer, std::uint32_t number, urgency how, const Fields&... fields) {
    send_message(net_, peer, how, {.kind = message_kind::result, .request = number}, fields...);
  }

  /// With a failure, or with no value if `error` is null.
  void answer_with(int peer, std::uint32_t number, const std::exception_ptr& error);

  /// Answers a request of this process with no message. `result` is one, or empty for no value.
  void answer_self(int own_rank, std::uint32_t number, const std::exception_ptr& error, byte_buffer& result);

  /// Calls `visit(request, callable)` for each open request.
  template <class Visitor>
  void for_each_open(Visitor visit) const {
    std::size_t left = open_count_;
    for (auto each = slots_.begin(); left != 0; ++each) {
      if (each->pending == nullptr) continue;
      --left;
      visit(std::as_const(*each->pending), each->callable);
    }
  }

  [[nodiscard]] std::size_t open_count() const noexcept { return open_count_; }
  [[nodiscard]] bool empty() const noexcept { return open_count_ == 0; }

 private:
  struct slot {
    request* pending = nullptr;
    std::uint32_t next_free = no_request;
    std::uint32_t callable = not_a_call;
  };

  [[nodiscard]] bool is_open(int source, std::uint32_t number) const noexcept {
    return number < slots_.size() && slots_[number].pending != nullptr && slots_[number].pending->answered_by == source;
  }

  request& close(std::uint32_t number) noexcept {
    slots_[number].next_free = std::exchange(first_free_, number);
    --open_count_;
    return *std::exchange(slots_[number].pending, nullptr);
  }

  request& close_checked(int source, std::uint32_t number);

  network& net_;
  std::vector<slot> slots_;
  std::uint32_t first_free_ = no_request;
  std::size_t open_count_ = 0;
};

/// Runs `action` under the runtime's lock when `pending` is done. It must not touch `pending`, which may be gone.
void when_done(completion& pending, std::function<void()> action);

}  // namespace ferry::detail
