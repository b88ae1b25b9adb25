#include "call/callback_thread.hpp"

#include "base/background_thread.hpp"
#include "base/text.hpp"
#include "runtime/errors/uncollected.hpp"

namespace ferry::detail {
namespace {

void call_and_report(ready_callback& callback) noexcept {
  try {
    callback.run();
  } catch (...) {
    report_uncollected("on_ready", with_mark(std::current_exception(), {}));
  }
}

}  // namespace

void callback_thread::poll_until_done(polled_completion& pending) {
  wake();
  polled_.push_back(&pending);
}

void callback_thread::call_when_done(completion& awaited, std::unique_ptr<ready_callback> callback) {
  wake();
  ++callbacks_waiting_;
  when_done(awaited, [this, waiting = std::shared_ptr(std::move(callback))]() mutable {
    if (service_if_running<callback_thread>() != this) return;
    --callbacks_waiting_;
    due_.push_back(std::move(waiting));
    bell_.ring();
  });
}

void callback_thread::wake() {
  runtime_lock.assert_held();
  if (!thread_.joinable()) thread_ = start_background_thread("ferry-callbacks", [this] { run(); });
  bell_.ring();
}

void callback_thread::stop() {
  {
    const runtime_guard lock(runtime_lock);
    stopping_ = true;
  }
  bell_.ring();
  if (thread_.joinable()) thread_.join();
}

void callback_thread::run() {
  this_thread_context().runs_no_cpu_calls = true;
  const runtime_guard lock(runtime_lock);
  for (time_point last_worked = now();;) {
    const doorbell::ticket ticket = bell_.arm();
    const bool is_last_round = stopping_;
    if (do_round()) {
      last_worked = now();
      continue;
    }
    if (is_last_round) return;
    if (stopping_) continue;
    const bool has_watch = !polled_.empty() || callbacks_waiting_ != 0;
    const duration nap = has_watch ? nap_policy{10us, 1ms}.after(now() - last_worked) : duration::max();
    const unlocked while_asleep(runtime_lock);
    bell_.sleep(ticket, nap);
    if (!has_watch) last_worked = now();
  }
}

/// Returns whether anything finished.
bool callback_thread::do_round() {
  bool worked = !polled_.empty() && test_polled();
  if (callbacks_waiting_ != 0) {
    progress_.flush();
    progress_.drain();
    progress_.run_deferred_work();
  }
  std::vector<std::shared_ptr<ready_callback>> due = std::exchange(due_, {});
  worked |= !due.empty();
  const unlocked for_user_code(runtime_lock);
  for (const std::shared_ptr<ready_callback>& callback : due) call_and_report(*callback);
  due.clear();
  return worked;
}

bool callback_thread::test_polled() {
  std::vector<polled_completion*> pending = std::exchange(polled_, {});
  const bool gives_up = stopping_;
  std::size_t finished = 0;
  {
    const unlocked while_testing(runtime_lock);
    finished = std::erase_if(pending, [gives_up](polled_completion* each) {
      try {
        const bool is_done = each->test();
        if (!is_done && !gives_up) return false;
        if (!is_done) throw make_error("the runtime ended before an MPI request did. Wait for its future first");
      } catch (...) {
        each->error = std::current_exception();
      }
      each->complete();
      return true;
    });
  }
  polled_.insert(polled_.begin(), pending.begin(), pending.end());
  return finished != 0;
}

void poll_until_done(polled_completion& pending) {
  auto& poller = service_of<callback_thread>();
  const runtime_guard lock(runtime_lock);
  poller.poll_until_done(pending);
}

void call_when_done(completion& awaited, ready_callback* callback) {
  std::unique_ptr<ready_callback> owned(callback);
  if (!awaited.is_done()) {
    auto& caller = service_of<callback_thread>();
    const runtime_guard lock(runtime_lock);
    if (!awaited.is_done()) return caller.call_when_done(awaited, std::move(owned));
  }
  call_and_report(*owned);
}

}  // namespace ferry::detail
