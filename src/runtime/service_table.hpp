#pragma once

#include "runtime/message_type.hpp"
#include "runtime/service.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <vector>

namespace ferry::detail {

/// The only way from the runtime to the layers above it: their services, and the handler of each kind of message.
/// It is filled before any of the runtime's threads start, and does not change afterwards.
class service_table {
 public:
  /// Gets the first bytes of a message that there is no memory for, and the size of the whole.
  using oversized_handler = std::function<void(const arrival& start, std::size_t size, const std::exception_ptr& why)>;

  void add(std::unique_ptr<service> added) { services_.push_back(std::move(added)); }
  /// Lowest layer first.
  [[nodiscard]] const std::vector<std::unique_ptr<service>>& all() const noexcept { return services_; }
  [[nodiscard]] bool any(bool (service::*test)() const noexcept) const noexcept {
    return std::any_of(services_.begin(), services_.end(), [test](const auto& each) { return (*each.*test)(); });
  }
  void destroy_services() noexcept {
    while (!services_.empty()) services_.pop_back();
  }

  /// Has `handler(bound..., source, message)` called for each `Message`. If more bytes follow the message, it takes a
  /// `reader&` too, or the whole `arrival` in place of the source.
  ///
  /// A handler runs under the runtime's lock, on whichever thread polls. It may send, but must not wait or run user
  /// code. If it throws `ferry::error`, the sender counts as broken.
  template <class Message, class Handler, class... Bound>
  void on(Handler handler, Bound... bound) {
    set(Message::type, [handle = std::bind_front(handler, bound...)](const arrival& whole) {
      reader in(whole.bytes);
      const auto message = read_message<Message>(in);
      if constexpr (std::is_invocable_v<Handler, Bound..., const arrival&, Message>) {
        handle(whole, message);
      } else if constexpr (std::is_invocable_v<Handler, Bound..., int, Message, reader&>) {
        handle(whole.source, message, in);
      } else {
        in.expect_end();
        handle(whole.source, message);
      }
    });
  }

  /// Without this, the sender of one that there is no memory for counts as broken.
  template <class Message>
  void on_oversized(oversized_handler handler) {
    routes_[Message::type.kind].handle_oversized = std::move(handler);
  }

  // These throw `ferry::error` for a message that cannot be handled.
  void dispatch(const arrival& message) const { route_of(message).handle(message); }
  void dispatch_oversized(const arrival& start, std::size_t size, const std::exception_ptr& why) const;

 private:
  struct route {
    std::function<void(const arrival&)> handle;
    oversized_handler handle_oversized;
    bool only_from_host = false;
  };

  void set(message_type type, std::function<void(const arrival&)> handler);
  [[nodiscard]] const route& route_of(const arrival& message) const;

  std::vector<std::unique_ptr<service>> services_;
  std::array<route, 256> routes_;
};

}  // namespace ferry::detail
