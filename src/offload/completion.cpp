#include <ferry/detail/offload/completion.hpp>

#include "base/text.hpp"
#include "offload/engine.hpp"
#include "offload/runtime_lock.hpp"

#include <ferry/cancellation.hpp>
#include <ferry/detail/offload/future_states.hpp>

namespace ferry::detail {

/// Deletes an abandoned completion where user code may run.
class disposal final : public job {
 public:
  explicit disposal(completion& abandoned) noexcept : abandoned_(abandoned) {}

  void run() noexcept override { abandoned_.dispose(); }
  void refuse(std::exception_ptr /*why*/) noexcept override { run(); }
  void retire() noexcept override { delete this; }

 private:
  completion& abandoned_;
};

namespace {

class coroutine_resumption final : public continuation {
 public:
  explicit coroutine_resumption(std::coroutine_handle<> coroutine) noexcept : coroutine_(coroutine) {}

  void run() noexcept override { coroutine_.resume(); }
  void refuse(std::exception_ptr /*why*/) noexcept override { run(); }
  void retire() noexcept override { delete this; }

 private:
  std::coroutine_handle<> coroutine_;
};

/// Whoever cancels a call and drops its future has no use for that error.
bool is_cancellation(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const cancelled&) {
    return true;
  } catch (...) {
    return false;
  }
}

time_point deadline_after(double seconds) {
  constexpr double a_century = 3.2e9;
  if (seconds > a_century) return no_deadline;
  return now() + std::chrono::ceil<duration>(std::chrono::duration<double>(seconds > 0 ? seconds : 0));
}

}  // namespace

void throw_empty_future() {
  throw make_error(
      "this future is empty: it is default-constructed, moved from, or already consumed by get, then, "
      "co_await or when_all. Keep the result of the first get");
}

void listener::join(listener*& list) noexcept {
  next_ = std::exchange(list, this);
  link_to_this_ = &list;
  if (next_ != nullptr) next_->link_to_this_ = &next_;
}

void listener::leave() noexcept {
  if (link_to_this_ == nullptr) return;
  *link_to_this_ = next_;
  if (next_ != nullptr) next_->link_to_this_ = link_to_this_;
  link_to_this_ = nullptr;
}

bool completion::wait_for(double seconds) {
  if (!is_done()) engine::current().wait(*this, deadline_after(seconds));
  return is_done();
}

bool completion::poll() {
  if (!is_done()) engine::current().make_progress(*this);
  return is_done();
}

void completion::cancel() {
  const runtime_guard lock(runtime_lock);
  if (!is_done()) cancel_locked();
}

void request::cancel_locked() { engine::current().calls_out.cancel(*this, cancel_scope::also_if_running); }

void continuation::cancel_input() {
  if (pending_input_ != nullptr) pending_input_->cancel_locked();
}

void completion::abandon() noexcept {
  if (!is_done() && waits_when_abandoned) wait();
  if (!is_done()) {
    const runtime_guard lock(runtime_lock);
    abandoned_ = !is_done();
    if (abandoned_) return;
  }
  dispose();
}

void completion::dispose() noexcept {
  if (error && !error_is_reported && !is_cancellation(error)) report(concat("an error that nobody collected: ", describe_exception(error)));
  delete this;
}

bool completion::publish() noexcept {
  // Its owner may delete it as soon as it is done, so the listeners move out first.
  const bool abandoned = abandoned_;
  listener* followers = std::exchange(listeners_, nullptr);
  if (followers != nullptr) followers->link_to_this_ = &followers;
  done_.store(true, std::memory_order_release);
  while (followers != nullptr) {
    listener& follower = *followers;
    follower.leave();
    follower.notify();
  }
  if (engine* runtime = engine::if_running()) runtime->wake_waiters();
  return abandoned;
}

void completion::complete_locked() noexcept {
  if (!publish()) return;
  engine* runtime = engine::if_running();
  if (holds_user_values && runtime != nullptr) {
    runtime->jobs.enqueue(*new disposal(*this));  // NOLINT(bugprone-unhandled-exception-at-new)
  } else if (!holds_user_values) {
    dispose();
  }
}

void completion::complete() noexcept {
  std::unique_lock lock(runtime_lock);
  const bool abandoned = publish();
  lock.unlock();
  if (abandoned) dispose();
}

void continuation::run_after(completion& input) {
  strand = current_strand();
  if (engine::if_running() == nullptr) {  // A future may outlive the runtime.
    run();
    const runtime_guard lock(runtime_lock);
    retire();
    return;
  }
  const runtime_guard lock(runtime_lock);
  if (input.is_done()) {
    notify();
  } else {
    pending_input_ = &input;
    input.add_listener(*this);
  }
}

void continuation::notify() noexcept {
  pending_input_ = nullptr;
  if (engine* runtime = engine::if_running()) runtime->jobs.enqueue(*this);
}

void resume_after(completion& input, std::coroutine_handle<> coroutine) {
  (new coroutine_resumption(coroutine))->run_after(input);
}

}  // namespace ferry::detail
