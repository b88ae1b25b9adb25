#pragma once

#include "base/doorbell.hpp"
#include "base/fiber/fiber.hpp"
#include "base/thread_context.hpp"
#include "base/time.hpp"
#include "runtime/sync/exit_gate.hpp"
#include "runtime/sync/runtime_lock.hpp"
#include "runtime/sync/stack_pool.hpp"

#include <ferry/detail/runtime/completion.hpp>
#include <ferry/target.hpp>

#include <atomic>
#include <functional>
#include <map>
#include <unordered_map>
#include <vector>

namespace ferry::detail {

class job_queue {
 public:
  [[nodiscard]] bool empty() const noexcept { return first_ == nullptr; }

  void push_back(job& added) noexcept {
    added.next_ = nullptr;
    (first_ != nullptr ? last_->next_ : first_) = &added;
    last_ = &added;
  }

  [[nodiscard]] job& front() const noexcept { return *first_; }
  job& pop_front() noexcept { return *std::exchange(first_, first_->next_); }

 private:
  job* first_ = nullptr;
  job* last_ = nullptr;
};

/// Jobs that found no stack. Each strand keeps its order, but the one that was added to last goes first, so that a
/// recursion proceeds depth first and needs few stacks.
class job_backlog {
 public:
  [[nodiscard]] bool empty() const noexcept { return turns_.empty(); }
  void push(job& added);
  job& pop() noexcept;

 private:
  std::unordered_map<std::uint32_t, job_queue> by_strand_;
  std::vector<std::uint32_t> turns_;  ///< A strand for each job.
};

/// Runs a target's calls and continuations in order, one at a time, each on a stack of its own. When one waits, the
/// next runs. It has no thread: it borrows one that is waiting. Needs the runtime's lock, except where noted.
class scheduler {
 public:
  /// `bell` wakes the threads that may lend themselves. They can read the number of ready jobs in `queued`.
  scheduler(target of, std::size_t stack_size, doorbell& bell, std::atomic<std::size_t>& queued);

  // These need no lock.
  /// Makes it the scheduler of the calling thread, which serves a device.
  void serve_on_this_thread() noexcept;
  /// Null unless the calling thread serves a device.
  static scheduler* of_this_device() noexcept;

  void wake_through(doorbell& bell) noexcept { bell_ = &bell; }
  void wake() noexcept { bell_->ring(); }

  void enqueue(job& added) noexcept {
    runtime_lock.assert_held();
    ready_.push_back(added);
    ++queued_;
    wake();
  }

  /// Needs no lock.
  [[nodiscard]] std::size_t queued() const noexcept { return queued_.load(std::memory_order_relaxed); }

  /// Runs a job until it ends or waits, with the lock released. Returns false if none can run now.
  bool run_next(thread_context& thread) {
    runtime_lock.assert_held();
    if (running_ != nullptr || (ready_.empty() && next_deadline_ == no_deadline)) return false;
    return take_turn(thread);
  }

  /// Called from a job, without the lock: lets the others run until `awaited` is done or the deadline has passed.
  void suspend(fiber& own_stack, completion& awaited, time_point deadline) noexcept;

  /// When `run_next` may have work even if nothing is queued.
  [[nodiscard]] time_point next_deadline() const noexcept { return running_ != nullptr ? no_deadline : next_deadline_; }

  [[nodiscard]] job* running_job() const noexcept { return running_; }

  /// The kernel's ID of the thread that runs that job.
  [[nodiscard]] int running_thread() const noexcept { return running_on_->id; }

  /// How many have started, and wait in ferry or for their next turn.
  [[nodiscard]] std::size_t suspended_jobs() const noexcept {
    return stacks_.in_use() - (running_ != nullptr && running_->stack_ != nullptr ? 1 : 0);
  }

  /// For the running job: whether no other waits for its turn.
  [[nodiscard]] bool runs_alone() const noexcept { return ready_.empty() && next_deadline_ == no_deadline; }

  [[nodiscard]] bool idle() const noexcept {
    return queued() == 0 && stacks_.in_use() == 0 && running_ == nullptr && backlog_.empty();
  }

  const target self;

 private:
  struct suspension;

  bool take_turn(thread_context& thread);
  job& take_ready() noexcept;
  void defer(job& next);
  bool handle_deadlines(thread_context& thread);
  bool serve_backlog(thread_context& thread, time_point present);
  void update_next_deadline() noexcept;
  void start(job& next, thread_context& thread);
  template <class Switch>
  void run(job& next, thread_context& thread, Switch switch_to_job);
  template <class Body>
  void give_turn(job& next, thread_context& thread, Body body);
  void park(job& suspended);
  void refuse(job& next, thread_context& thread);

  stack_pool stacks_;
  doorbell* bell_;
  std::atomic<std::size_t>& queued_;
  job_queue ready_;
  job* running_ = nullptr;
  const thread_context* running_on_ = nullptr;
  suspension* just_suspended_ = nullptr;
  job_backlog backlog_;
  time_point backlog_deadline_{};  ///< If it has not moved by then, the stacks grow or, if they cannot, its jobs fail.
  bool is_out_of_stacks_ = false;
  std::multimap<time_point, suspension*> timeouts_;
  time_point next_deadline_ = no_deadline;
};

/// A job of the sort `Base` that calls a function, with or without a stack of its own, and then deletes itself.
template <class Base>
class one_time_job final : public Base {
 public:
  explicit one_time_job(std::function<void()> function) noexcept : function_(std::move(function)) {}

  void run() noexcept override { function_(); }
  void refuse(std::exception_ptr /*why*/) noexcept override { run(); }
  void retire() noexcept override { delete this; }

 private:
  std::function<void()> function_;
};

/// This bit keeps the strands of incoming calls apart from those of threads.
inline constexpr std::uint32_t strand_of_a_call = 1U << 31U;

inline constinit std::atomic<std::uint32_t> last_thread_strand{0};

/// The strand of the calling thread or job.
inline std::uint32_t current_strand() noexcept {
  thread_context& thread = this_thread_context();
  if (thread.strand == 0) [[unlikely]] {
    thread.strand = ++last_thread_strand;
    note_calling_thread();
  }
  return thread.strand;
}

}  // namespace ferry::detail
