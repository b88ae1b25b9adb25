#include "runtime/request_table.hpp"

#include "runtime/errors/exceptions.hpp"
#include "runtime/errors/uncollected.hpp"

#include <memory>

namespace ferry::detail {
namespace {

class one_time_action final : public listener {
 public:
  explicit one_time_action(std::function<void()> action) : action_(std::move(action)) {}

  void notify() noexcept override {
    action_();
    delete this;
  }

 private:
  std::function<void()> action_;
};

}  // namespace

void when_done(completion& pending, std::function<void()> action) {
  pending.add_listener(*new one_time_action(std::move(action)));
}

request_number request_table::open(int peer, std::function<void(const request&)> then) {
  const auto reply = std::make_shared<request>();
  when_done(*reply, [reply, then = std::move(then)] { then(*reply); });
  return open(peer, *reply);
}

void request_table::reserve() {
  constexpr int slots_at_once = 64;
  if (has_reserve()) return;
  for (int added = 0; added < slots_at_once; ++added) {
    slots_.push_back({nullptr, first_free_});
    first_free_ = static_cast<std::uint32_t>(slots_.size() - 1);
  }
}

request& request_table::close_checked(int source, request_number number) {
  if (!is_open(source, number)) throw_corrupt("it answers no request");
  return close(number);
}

void request_table::on_result(const arrival& message, result_header head) {
  request& pending = close_checked(message.source, head.request);
  pending.payload_size_ = message.bytes.size() - result_header::size;
  if (pending.payload_size_ <= sizeof pending.small_) [[likely]] {
    std::memcpy(pending.small_, message.bytes.data() + result_header::size, pending.payload_size_);
  } else {
    message.move_to(pending.large_);
  }
  pending.complete_locked();
}

void request_table::fail(int source, request_number number, std::exception_ptr error) {
  request& pending = close_checked(source, number);
  pending.error = std::move(error);
  pending.complete_locked();
}

void request_table::fail_with_loss(request_number number, const process_table& peers) {
  request& pending = close(number);
  pending.error = peers.loss(peers.target_of(pending.answered_by, pending.unit));
  if (pending.error_is_reported) note_collected(mark_of_loss(pending.answered_by, loss_extent::process));
  pending.complete_locked();
}

void request_table::fail_all(int peer, const process_table& peers) {
  for (request_number number = 0; number < slots_.size(); ++number) {
    if (is_open(peer, number)) fail_with_loss(number, peers);
  }
}

/// An error takes the form that it would have after a trip, so that no target differs.
void request_table::answer_self(int own_rank, request_number number, const std::exception_ptr& error,
                                byte_buffer& result) {
  if (error) {
    fail(own_rank, number, with_mark(error, mark_of(error)));
  } else if (result.size() == 0) {
    close_checked(own_rank, number).complete_locked();
  } else {
    on_result({own_rank, result.view(), &result}, {number});
  }
}

}  // namespace ferry::detail
