#pragma once

#include "device/driver.hpp"
#include "runtime/messages.hpp"
#include "runtime/request_table.hpp"
#include "runtime/service_table.hpp"
#include "runtime/sync/runtime_lock.hpp"

#include <deque>
#include <functional>

namespace ferry::detail {

/// A process's end of the network: sends typed messages, matches answers to requests, and hands all else that arrives
/// to the table of services. Needs the runtime's lock, except where noted.
///
/// Sending never waits. A message to another node may be kept back to be packed with more, until a thread waits or the
/// network is flushed.
class messenger final : private message_sink {
 public:
  messenger(membership& job, const process_table& processes, service_table& services);

  template <class Message>
  void send(int peer, const Message& message, urgency how = Message::type.how) {
    memory_writer bytes;
    write_message(bytes, message);
    net().send(peer, bytes, how);
  }

  /// Fills in the message's `request`. The answer completes `reply`, or is passed to it if it is a function.
  /// If the peer is lost, the answer is that error.
  template <class Message, class Reply>
  void ask(int peer, Message message, Reply&& reply) {
    message.request = requests().open(peer, std::forward<Reply>(reply));
    if (!peers.loss(peer)) return send(peer, message);
    requests().fail_with_loss(message.request, peers);
  }

  template <class Value>
  void answer(int peer, request_number number, const Value& value, urgency how = urgency::normal) {
    memory_writer bytes;
    write_message(bytes, result_header{number});
    write_value(bytes, value);
    net().send(peer, bytes, how);
  }
  /// With a failure, or with no value if `error` is null.
  void answer_with(int peer, request_number number, const std::exception_ptr& error);

  // For messages that are built in place, or that more bytes follow.
  network& net() noexcept {
    runtime_lock.assert_held();
    return net_;
  }
  request_table& requests() noexcept {
    runtime_lock.assert_held();
    return requests_;
  }

  /// Handles some of what has arrived. Returns whether anything happened.
  bool poll() noexcept;
  /// Counts the sender as broken, as when a handler throws.
  void on_corrupt_message(int source, const char* what_is_wrong) override;

  // These need no lock.
  [[nodiscard]] bool shares_memory_with(int peer) const noexcept { return net_.bulk(peer) == nullptr; }
  /// For whoever changes something that a sleeping thread may be waiting for.
  void wake_waiters() noexcept { arrival_bell.ring(); }
  void wake_progress_thread() noexcept { alert_bell.ring(); }

  const process_table& peers;
  doorbell& arrival_bell;
  doorbell& alert_bell;
  std::deque<loss> new_losses;             ///< Heard of within a poll, and settled after it.
  std::uint64_t deferrable_arrivals = 0;   ///< Messages that nobody needs before their receiver waits for them.
  bool has_deferred_work = false;          ///< A service sets it, to have its `run_deferred` called.
  std::atomic<bool> has_kept_back{false};  ///< The same for its `flush`. It needs no lock.
  /// Hears of a failure before the owner of its request can.
  std::function<void(request_number, const std::exception_ptr&)> on_failure;
  /// Set if MPI is handed device memory: gives the device that must be current while it is polled.
  std::function<device_driver*()> device_for_mpi;

 private:
  friend class progress_thread;
  friend class runtime_context;

  void on_message(const arrival& message) override;
  void on_oversized(const arrival& start, std::size_t size, const std::exception_ptr& why) override;
  void on_death(int peer) override { new_losses.push_back({peer, "has died"}); }

  membership& job_;
  const service_table& services_;
  network net_;
  request_table requests_;
};

}  // namespace ferry::detail
