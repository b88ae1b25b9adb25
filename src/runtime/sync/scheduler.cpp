#include "runtime/sync/scheduler.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <optional>

namespace ferry::detail {
namespace {

/// How long jobs wait for a stack to come free before more are made.
constexpr duration stall_time = 1ms;

/// How long they wait if no more can be made.
constexpr duration patience = 2s;

[[gnu::tls_model("initial-exec")]] constinit thread_local scheduler* device_scheduler = nullptr;

}  // namespace

constinit std::atomic<std::size_t> queued_jobs{0};

std::string job::describe() const { return "a task or a continuation"; }

/// Lies on the stack of the job that waits.
struct scheduler::suspension final : listener {
  suspension(scheduler& runs_it, completion& what, time_point until) noexcept
      : owner(runs_it), awaited(what), deadline(until) {}

  void notify() noexcept override {
    if (timeout) {
      owner.timeouts_.erase(*timeout);
      owner.update_next_deadline();
    }
    owner.enqueue(*waiter);
  }

  scheduler& owner;
  completion& awaited;
  time_point deadline;
  job* waiter = nullptr;
  std::optional<std::multimap<time_point, suspension*>::iterator> timeout;
};

void job_backlog::push(job& added) {
  by_strand_[added.strand].push_back(added);
  turns_.push_back(added.strand);
}

job& job_backlog::pop() noexcept {
  const auto found = by_strand_.find(turns_.back());
  turns_.pop_back();
  job& next = found->second.pop_front();
  if (found->second.empty()) by_strand_.erase(found);
  return next;
}

scheduler::scheduler(target of, std::size_t stack_size, doorbell& bell, std::atomic<std::size_t>& queued)
    : self(of), stacks_(stack_size), bell_(&bell), queued_(queued) {}

void scheduler::serve_on_this_thread() noexcept { device_scheduler = this; }

scheduler* scheduler::of_this_device() noexcept { return device_scheduler; }

job& scheduler::take_ready() noexcept {
  queued_.store(queued() - 1, std::memory_order_relaxed);
  return ready_.pop_front();
}

bool scheduler::take_turn(thread_context& thread) {
  if (next_deadline_ != no_deadline && handle_deadlines(thread)) [[unlikely]] {
    return true;
  }
  if (ready_.empty()) return false;
  job& next = take_ready();
  if (next.stack_ != nullptr) {
    run(next, thread, [&] { next.stack_->resume(thread); });
  } else if (backlog_.empty() && stacks_.has_spare()) [[likely]] {
    start(next, thread);
  } else {
    defer(next);
  }
  return true;
}

void scheduler::defer(job& next) {
  if (backlog_.empty()) {
    backlog_deadline_ = now() + stall_time;
    is_out_of_stacks_ = false;
  }
  backlog_.push(next);
  update_next_deadline();
}

bool scheduler::handle_deadlines(thread_context& thread) {
  const time_point present = now();
  while (!timeouts_.empty() && timeouts_.begin()->first <= present) {
    suspension& expired = *timeouts_.begin()->second;
    expired.leave();
    expired.notify();
  }
  return !backlog_.empty() && serve_backlog(thread, present);
}

bool scheduler::serve_backlog(thread_context& thread, time_point present) {
  while (!ready_.empty() && ready_.front().stack_ == nullptr) defer(take_ready());
  const bool has_stalled = present >= backlog_deadline_;
  const bool has_stack = stacks_.has_spare() || (has_stalled && stacks_.grow());
  if (!has_stack && !has_stalled) return false;
  if (!has_stack && !std::exchange(is_out_of_stacks_, true)) {
    backlog_deadline_ = present + patience;
    update_next_deadline();
    return false;
  }
  job& next = backlog_.pop();
  if (has_stack) {
    backlog_deadline_ = present + stall_time;
    is_out_of_stacks_ = false;
  }
  update_next_deadline();
  if (has_stack) {
    start(next, thread);
  } else {
    refuse(next, thread);
  }
  return true;
}

void scheduler::update_next_deadline() noexcept {
  next_deadline_ = timeouts_.empty() ? no_deadline : timeouts_.begin()->first;
  if (!backlog_.empty()) next_deadline_ = std::min(next_deadline_, backlog_deadline_);
}

void scheduler::start(job& next, thread_context& thread) {
  if (!next.admit()) return;
  next.stack_ = stacks_.take();
  const auto body = [](void* started) noexcept { static_cast<job*>(started)->run(); };
  run(next, thread, [&] { next.stack_->start(thread, body, &next); });
}

template <class Body>
void scheduler::give_turn(job& next, thread_context& thread, Body body) {
  running_ = &next;
  running_on_ = &thread;
  const std::uint32_t own_strand = std::exchange(thread.strand, next.strand);
  {
    const unlocked others_may_work(runtime_lock);
    body();
  }
  thread.strand = own_strand;
  running_ = nullptr;
}

template <class Switch>
void scheduler::run(job& next, thread_context& thread, Switch switch_to_job) {
  give_turn(next, thread, switch_to_job);
  // A thread that slept because this one was running may have to take over.
  if (!ready_.empty() || next_deadline_ != no_deadline) wake();

  if (!next.stack_->finished()) {
    park(next);
    return;
  }
  stacks_.give_back(std::exchange(next.stack_, nullptr));
  next.retire();
}

void scheduler::suspend(fiber& own_stack, completion& awaited, time_point deadline) noexcept {
  suspension waiting(*this, awaited, deadline);
  just_suspended_ = &waiting;
  own_stack.suspend();
}

/// Done once the job is off its stack, so that no other thread can resume it too early.
void scheduler::park(job& suspended) {
  suspension& waiting = *std::exchange(just_suspended_, nullptr);
  waiting.waiter = &suspended;
  if (waiting.awaited.is_done()) {
    enqueue(suspended);
    return;
  }
  waiting.awaited.add_listener(waiting);
  if (waiting.deadline == no_deadline) return;
  waiting.timeout = timeouts_.emplace(waiting.deadline, &waiting);
  update_next_deadline();
  wake();
}

void scheduler::refuse(job& next, thread_context& thread) {
  if (!next.admit()) return;
  const auto why = std::make_exception_ptr(make_error("out of stacks: ", stacks_.in_use(),
                                                      " calls are waiting in one process, with ",
                                                      describe_bytes(stacks_.stack_size()),
                                                      " each. Look for endless recursion, or keep fewer calls waiting "
                                                      "at once. Under ulimit -v, lower options::stack_size"));
  give_turn(next, thread, [&] { next.refuse(why); });
  next.retire();
}

}  // namespace ferry::detail
