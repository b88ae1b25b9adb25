#include <ferry/detail/runtime/completion.hpp>

#include "base/text.hpp"
#include "gpu/device_server.hpp"
#include "runtime/progress_engine.hpp"
#include "runtime/sync/runtime_lock.hpp"
#include "runtime/errors/uncollected.hpp"

#include <ferry/detail/call/future_states.hpp>

#include <mutex>
#include <unordered_set>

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

struct failed_completions {
  std::mutex mutex;
  std::unordered_set<completion*> members;
};

/// Never destroyed, since futures may be static.
failed_completions& failed_list() {
  static failed_completions& only = *new failed_completions;
  return only;
}

/// `last` and all that it waits for, as far as they are not done. Needs the runtime's lock.
std::vector<completion*> unfinished_behind(completion& last) {
  std::vector<completion*> found;
  if (!last.is_done()) found.push_back(&last);
  for (std::size_t i = 0; i < found.size(); ++i) found[i]->list_pending_inputs(found);
  return found;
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
  for (completion* each : unfinished_behind(*this)) {
    if (each->answered_by >= 0) engine::current().cancel(*each, cancel_scope::also_if_running);
    if (each->answered_by < 0 && !each->is_done()) each->request_cancellation();
  }
}

void completion::wait_for_local_copies() {
  completion all_copied;
  std::size_t left = 0;
  {
    const runtime_guard lock(runtime_lock);
    for (completion* each : unfinished_behind(*this)) {
      if (!each->uses_local_memory) continue;
      ++left;
      when_done(*each, [&] {
        if (--left == 0) all_copied.complete_locked();
      });
    }
    if (left == 0) return;
  }
  all_copied.wait();
}

void completion::abandon() noexcept {
  if (!is_done() && follows_local_copy) wait_for_local_copies();
  if (!is_done()) {
    const runtime_guard lock(runtime_lock);
    abandoned_ = !is_done();
    if (abandoned_) return;
  }
  dispose();
}

void completion::on_error_dropped() noexcept {
  if (error_is_reported) return;
  // What has passed through a continuation was collected there, and thrown anew.
  report_uncollected("", holds_user_values ? with_mark(error, {}) : error);
}

void completion::leave_failed_list() noexcept {
  const std::lock_guard lock(failed_list().mutex);
  failed_list().members.erase(this);
}

void completion::drop_all_errors() noexcept {
  const std::lock_guard lock(failed_list().mutex);
  for (completion* failed : failed_list().members) {
    failed->on_error_dropped();
    failed->error_is_reported = true;
  }
}

void completion::dispose() noexcept {
  if (error) on_error_dropped();
  delete this;
}

bool completion::publish() noexcept {
  // Its owner may delete it as soon as it is done, so the listeners move out first.
  const bool abandoned = abandoned_;
  if (error && !abandoned) {
    const std::lock_guard lock(failed_list().mutex);
    failed_list().members.insert(this);
    is_listed_as_failed_ = true;
  }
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
  if (device_server* server = device_server::current()) device_jobs_ = &server->jobs;
  const runtime_guard lock(runtime_lock);
  run_again_after(input);
}

void continuation::run_again_after(completion& input) noexcept {
  if (input.is_done()) {
    notify();
  } else {
    pending_input_ = &input;
    input.add_listener(*this);
  }
}

void continuation::list_pending_input(std::vector<completion*>& inputs) const {
  if (pending_input_ != nullptr) inputs.push_back(pending_input_);
}

void continuation::notify() noexcept {
  pending_input_ = nullptr;
  if (engine* runtime = engine::if_running()) (device_jobs_ != nullptr ? *device_jobs_ : runtime->jobs).enqueue(*this);
}

void resume_after(completion& input, std::coroutine_handle<> coroutine) {
  (new coroutine_resumption(coroutine))->run_after(input);
}

}  // namespace ferry::detail
