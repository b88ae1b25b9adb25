#include <ferry/detail/runtime/completion.hpp>

#include "runtime/context.hpp"

#include <mutex>
#include <unordered_set>

namespace ferry::detail {
namespace {

struct failed_completions {
  std::mutex mutex;
  std::unordered_set<completion*> members;
};

/// Never destroyed, since futures may be static.
failed_completions& failed_list() {
  static failed_completions& only = *new failed_completions;
  return only;
}

time_point deadline_after(double seconds) {
  constexpr double a_century = 3.2e9;
  if (seconds > a_century) return no_deadline;
  return now() + std::chrono::ceil<duration>(std::chrono::duration<double>(seconds > 0 ? seconds : 0));
}

}  // namespace

[[gnu::flatten, gnu::noinline]] void completion::wait_in_runtime() {
  runtime_context::current().progress.wait(*this, no_deadline);
}

bool completion::wait_for(double seconds) {
  if (!is_done()) runtime_context::current().progress.wait(*this, deadline_after(seconds));
  return is_done();
}

bool completion::poll() {
  if (!is_done()) runtime_context::current().progress.make_progress(*this);
  return is_done();
}

std::vector<completion*> completion::list_unfinished() {
  runtime_lock.assert_held();
  std::vector<completion*> found;
  if (!is_done()) found.push_back(this);
  for (std::size_t i = 0; i < found.size(); ++i) found[i]->list_pending_inputs(found);
  return found;
}

void completion::wait_for_local_copies() {
  completion all_copied;
  std::size_t left = 0;
  {
    const runtime_guard lock(runtime_lock);
    for (completion* each : list_unfinished()) {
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
  if (error_is_reported || is_cancellation(error)) return;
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
  runtime_lock.assert_held();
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
  if (runtime_context* runtime = runtime_context::if_running()) runtime->messages.wake_waiters();
  return abandoned;
}

void completion::complete_locked() noexcept {
  if (!publish()) return;
  runtime_context* runtime = runtime_context::if_running();
  if (holds_user_values && runtime != nullptr) {
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new)
    runtime->jobs.enqueue(*new one_time_job<job>([this] { dispose(); }));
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

}  // namespace ferry::detail
