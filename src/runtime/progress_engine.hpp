#pragma once

#include "base/backoff.hpp"
#include "device/cpu/core_share.hpp"
#include "runtime/loss_handler.hpp"
#include "runtime/messenger.hpp"
#include "runtime/sync/scheduler.hpp"
#include "runtime/wait_watch.hpp"

#include <functional>
#include <optional>

namespace ferry::detail {

/// What a thread does while it waits: it polls the network, runs the CPU's jobs if it may, and in the end sleeps.
/// Needs the runtime's lock, except where noted.
class progress_engine {
 public:
  progress_engine(role part, messenger& messages, const service_table& services, scheduler& jobs, loss_handler& losses,
                  wait_watch& waits)
      : part_(part), messages_(messages), services_(services), jobs_(jobs), losses_(losses), waits_(waits) {}

  // These take the lock themselves.
  void wait(completion& awaited, time_point deadline);
  void make_progress(const completion& awaited);

  /// Polls, runs jobs if this thread may, and sleeps, until `done()` or the deadline. Not for use in a job.
  template <class Done>
  void drive_until(Done done, time_point deadline = no_deadline);
  /// Counts the calling thread or job as waiting while the result lives, for reports of long waits.
  [[nodiscard]] auto note_wait() { return waits_.note_wait(own_jobs()); }

  /// Polls for some microseconds, unless a job can run. A short wait then costs no change of stacks.
  void poll_briefly_for(const completion& awaited);

  /// Spins, briefly, until `from` has a frame. Gives up as soon as there is anything else to attend to.
  bool await_frame(const shm_link& from, const thread_context& thread) {
    constexpr int eager_looks = 8;
    if (from.in.has_frame()) return true;
    if (thread.shares_core) return false;
    for (int look = 0; look < eager_looks; ++look) {
      cpu_relax();
      if (from.in.has_frame()) return true;
    }
    return await_frame_patiently(from);
  }

  enum class lock_use : std::uint8_t { kept, shared };
  /// Handles all that has arrived, within reason. Returns whether anything happened. Between polls it can hand the
  /// lock to other threads.
  bool drain(lock_use lock = lock_use::kept);
  /// Polls, for a thread that is busy in ferry but not waiting. It leaves bulk bytes to the progress thread.
  void poll_arrivals();
  /// Takes in what the processes of this node have sent, if anything.
  void catch_up_with_node() {
    if (messages_.net().near().has_arrivals()) drain();
  }
  /// Sends what was kept back to be packed with more.
  void flush();
  /// Does what the handlers have left for later, if anything. It may release the lock.
  void run_deferred_work() {
    if (!messages_.has_deferred_work) return;
    messages_.has_deferred_work = false;
    for (const auto& each : services_.all()) each->run_deferred();
  }

  /// Those of the target that this thread serves. Needs no lock.
  [[nodiscard]] scheduler& own_jobs() const noexcept {
    scheduler* const of_device = scheduler::of_this_device();
    return of_device != nullptr ? *of_device : jobs_;
  }

  /// Whether nothing that this process started or was asked for is unfinished.
  [[nodiscard]] bool idle() const noexcept;
  /// Whether some thread waits, and has no job to run.
  [[nodiscard]] bool has_idle_waiter() const noexcept { return waiting_threads_ != 0 && !runs_job(); }
  [[nodiscard]] bool runs_job() const noexcept { return jobs_.running_job() != nullptr; }
  /// Changes whenever a waiting thread polls.
  [[nodiscard]] std::uint64_t waiter_polls() const noexcept { return waiter_polls_; }
  /// Holds any thread that goes on using the runtime after `exit` has ended it.
  void close() noexcept { is_closed_ = true; }

  /// Spins for a moment for the answer of one of this process's own devices.
  std::function<void(const request&, const thread_context&)> await_own_device;

 private:
  static constexpr unsigned jobs_per_poll = 256;

  /// A waiting thread's progress towards sleep.
  struct wait_state {
    duration nap_during_bulk() noexcept;

    backoff pace;
    std::optional<doorbell::ticket> ticket;
    time_point woke_at{};
    time_point moves_bytes_until{};
  };

  [[nodiscard]] bool may_run_jobs(const thread_context& thread) const noexcept {
    return thread.running_fiber == nullptr && !thread.runs_no_cpu_calls && (part_ == role::host || thread.serves_calls);
  }
  bool poll() noexcept {
    if (is_closed_) stop_here_if_exiting();
    const bool happened = messages_.poll();
    if (!messages_.new_losses.empty()) [[unlikely]] {
      losses_.settle_new_losses();
    }
    return happened;
  }
  bool await_frame_patiently(const shm_link& from);
  void take_short_results(const completion& awaited, const thread_context& thread);
  void wait_slowly(completion& awaited, time_point deadline, thread_context& thread);
  void suspend(completion& awaited, time_point deadline, fiber& own_stack);
  void leave_stack(completion& awaited, time_point deadline, fiber& own_stack);
  void resume_environment(std::uint32_t number) const noexcept;
  void run_queued_jobs(thread_context& thread);
  void slow_down(wait_state& state, thread_context& thread, time_point deadline);

  role part_;
  messenger& messages_;
  const service_table& services_;
  scheduler& jobs_;
  loss_handler& losses_;
  wait_watch& waits_;
  std::uint64_t waiter_polls_ = 0;
  int waiting_threads_ = 0;
  bool is_closed_ = false;
};

template <class Done>
void progress_engine::drive_until(Done done, time_point deadline) {
  thread_context& thread = this_thread_context();
  const bool runs_jobs = may_run_jobs(thread);
  wait_state state;
  ++waiting_threads_;
  const bool was_waiting = std::exchange(thread.is_waiting, true);
  for (unsigned jobs_run = 0; !done(); runtime_lock.let_others_in()) {
    if (cores_are_lent && jobs_.queued() != 0) [[unlikely]] {
      take_cores_back();
    }
    bool worked = runs_jobs && jobs_.run_next(thread);
    if (!worked) flush();
    if (!worked || ++jobs_run % jobs_per_poll == 0) {
      ++waiter_polls_;
      worked |= poll();
    }
    run_deferred_work();
    if (deadline != no_deadline && now() >= deadline) break;
    if (worked) {
      state.pace.reset();
      state.ticket.reset();
    } else if (!state.pace.keep_spinning(thread)) {
      slow_down(state, thread, runs_jobs ? std::min(deadline, jobs_.next_deadline()) : deadline);
    }
  }
  thread.is_waiting = was_waiting;
  --waiting_threads_;
}

}  // namespace ferry::detail
