// Work of ferry's own that takes long, and runs on threads of its own, so that no call of the program holds it up.
#pragma once

#include "base/work_queue.hpp"
#include "memory/hazard_tracker.hpp"
#include "runtime/messenger.hpp"

#include <ferry/detail/global/view.hpp>

#include <functional>
#include <list>
#include <memory>
#include <thread>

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

/// Remote operations that run side by side. Each is a message that asks for an empty answer, and that the views of its
/// arrays follow. Without the runtime's lock.
class remote_op_group {
 public:
  explicit remote_op_group(messenger& messages) : messages_(messages) {}

  template <class Message, class... Views>
  void send(target runner, Message operation, const Views&... arrays) {
    replies_.reserve(replies_.size() + 1);  // A reply is not destroyed under the lock.
    const runtime_guard lock(runtime_lock);
    if (const std::exception_ptr loss = messages_.peers.loss(runner)) {
      failure_ = loss;
      return;
    }
    operation.request = replies_.emplace_back(messages_, runner.id()).number();
    memory_writer message;
    write_message(message, operation);
    (write_view(message, arrays), ...);
    messages_.net().send(runner.id(), message, Message::type.how);
    messages_.net().flush();
  }

  /// Waits for all, so that none is at work afterwards, then throws the first error.
  void await();

 private:
  messenger& messages_;
  std::vector<pending_reply> replies_;
  std::exception_ptr failure_;
};

/// The threads of a process that run remote operations, and the copies and saves that it does not wait for.
/// Needs the runtime's lock, except where noted.
class background_ops {
 public:
  using view_list = std::vector<global_view>;

  /// Work in one queue is done in order.
  enum class queue : std::uint8_t { copies, files };

  background_ops(messenger& messages, hazard_tracker& hazards) : messages_(messages), hazards_(hazards) {}

  /// Has `run(sender, operation, views)` called for each `Message`, without the lock. What it throws is the answer.
  template <class Message, class Run>
  void serve(service_table& table, Run run) {
    table.on<Message>([this, run](int sender, const Message& operation, reader& rest) {
      start_remote_op(sender, operation.request, rest, std::bind_front(run, sender, operation));
    });
  }

  /// Keeps the arrays from being freed until `work` is done. It joins its queue once this thread's calls and copies
  /// that conflict with `uses` have ended.
  completion* start(queue where, std::initializer_list<const global_view*> arrays, std::function<void()> work,
                    std::vector<buffer_use> uses = {});

  /// Waits for the same. Throws the uncollected error of a call that was to write what the uses read. Takes the lock
  /// itself.
  void await_earlier_uses(std::span<const buffer_use> uses);

  [[nodiscard]] bool idle() const noexcept { return active_ == 0; }

  /// Without the lock.
  void stop();

 private:
  struct op_thread {
    std::thread thread;
    bool is_done = false;
  };

  /// Each gets a thread, since those of different senders may wait for each other's runners.
  void start_remote_op(int sender, request_number request, reader& rest, std::function<void(const view_list&)> work);

  messenger& messages_;
  hazard_tracker& hazards_;
  std::list<op_thread> op_threads_;
  std::array<work_queue, 2> queues_{work_queue("ferry-array-op"), work_queue("ferry-file-op")};
  std::size_t active_ = 0;
};

}  // namespace ferry::detail
