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

std::uint32_t request_table::open(int peer, std::function<void(const request&)> then) {
  const auto errand = std::make_shared<request>();
  when_done(*errand, [errand, then = std::move(then)] { then(*errand); });
  return open(*errand, peer);
}

void request_table::reserve() {
  constexpr int slots_at_once = 64;
  if (has_reserve()) return;
  for (int added = 0; added < slots_at_once; ++added) {
    slots_.push_back({nullptr, first_free_});
    first_free_ = static_cast<std::uint32_t>(slots_.size() - 1);
  }
}

request& request_table::close_checked(int source, std::uint32_t number) {
  if (!is_open(source, number)) throw_corrupt("it answers no request");
  return close(number);
}

void request_table::on_result(const arrival& message, std::uint32_t number) {
  request& pending = close_checked(message.source, number);
  pending.payload_size_ = message.bytes.size() - sizeof(header);
  if (pending.payload_size_ <= sizeof pending.small_) [[likely]] {
    std::memcpy(pending.small_, message.bytes.data() + sizeof(header), pending.payload_size_);
  } else {
    message.move_to(pending.large_);
  }
  pending.complete_locked();
}

void request_table::fail(int source, std::uint32_t number, std::exception_ptr error) {
  request& pending = close_checked(source, number);
  pending.error = std::move(error);
  pending.complete_locked();
}

void request_table::fail_all(int peer, const std::function<std::exception_ptr(unit_number)>& why) {
  for (std::uint32_t number = 0; number < slots_.size(); ++number) {
    if (!is_open(peer, number)) continue;
    request& pending = close(number);
    pending.error = why(pending.unit);
    if (pending.error_is_reported) note_collected(mark_of_loss(peer, loss_extent::process));
    pending.complete_locked();
  }
}

/// An error takes the form that it would have after a trip, so that no target differs.
void request_table::answer_self(int own_rank, std::uint32_t number, const std::exception_ptr& error,
                                byte_buffer& result) {
  if (error) {
    fail(own_rank, number, with_mark(error, mark_of(error)));
  } else if (result.size() == 0) {
    close_checked(own_rank, number).complete_locked();
  } else {
    on_result({own_rank, result.view(), &result}, number);
  }
}

void request_table::answer_with(int peer, std::uint32_t number, const std::exception_ptr& error) {
  memory_writer message;
  write_value(message, header{.kind = error ? message_kind::failure : message_kind::result, .request = number});
  if (error) write_exception(message, error);
  net_.send(peer, message);
}

}  // namespace ferry::detail
