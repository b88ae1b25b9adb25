#pragma once

#include "base/backoff.hpp"
#include "device/cpu/core_share.hpp"
#include "memory/buffer_allocator.hpp"
#include "call/deadlock_watch.hpp"
#include "memory/device_table.hpp"
#include "gpu/directory.hpp"
#include "runtime/sync/exit_gate.hpp"
#include "runtime/progress_thread.hpp"
#include "call/inbox.hpp"
#include "memory/hazard_tracker.hpp"
#include "runtime/membership.hpp"
#include "call/object_table.hpp"
#include "call/outbox.hpp"
#include "memory/poison_table.hpp"
#include "runtime/request_table.hpp"
#include "runtime/sync/runtime_lock.hpp"
#include "runtime/sync/scheduler.hpp"
#include "call/callback_thread.hpp"
#include "runtime/termination.hpp"
#include "runtime/trace/recorder.hpp"
#include "memory/transfers.hpp"
#include "runtime/service.hpp"
#include "runtime/wait_watch.hpp"

#include <ferry/options.hpp>

#include <array>
#include <atomic>
#include <functional>
#include <optional>
#include <vector>

namespace ferry::detail {

/// The runtime of one process. It owns the parts, hands each its messages, and drives them from waiting threads.
/// Needs the runtime's lock, except where noted.
class engine final : private message_sink {
  membership job_;  // First: the parts below refer to it.

 public:
  engine(membership job, const options& settings);
  engine(const engine&) = delete;
  engine& operator=(const engine&) = delete;

  ~engine();

  /// Stops its threads and closes the transports. The job must have been ended through `ending`. Without the lock.
  void shut_down();

  /// After that, for an engine that is never destroyed: waits for the local targets to end, or finalises MPI.
  void leave_job();

  // These need no lock.
  static engine* if_running() noexcept { return instance.load(std::memory_order_acquire); }
  static engine& running() noexcept { return *instance.load(std::memory_order_relaxed); }
  static engine& current() {
    engine* found = if_running();
    if (found == nullptr) [[unlikely]] {
      throw_no_runtime();
    }
    return *found;
  }
  /// In a forked child: acts as if there were no runtime.
  static void disown() noexcept {
    instance = nullptr;
    queued_jobs = 0;
    has_pending_writes = false;
    runtime_lock.reset();
  }
  [[nodiscard]] role part() const noexcept { return job_.part; }
  [[nodiscard]] supervisor& processes() const noexcept { return *job_.processes; }
  [[nodiscard]] mpi_job* mpi() const noexcept { return job_.mpi; }

  // These take the lock themselves.
  void wait(completion& awaited, time_point deadline);
  void make_progress(const completion& awaited);

  /// Polls, runs jobs if this thread may, and sleeps, until `done()` or the deadline. Not for use in a job.
  template <class Done>
  void drive_until(Done done, time_point deadline = no_deadline);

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

  /// For whoever changes something that a sleeping thread may be waiting for.
  void wake_waiters() noexcept { arrivals_.ring(); }

  [[nodiscard]] doorbell& arrival_bell() const noexcept { return arrivals_; }

  /// Those of the target that this thread serves. Needs no lock.
  scheduler& own_jobs() noexcept;

  /// Needs no lock.
  outbox& calls_to(unit_number unit) { return unit == cpu_unit ? calls_out : calls_to_device(unit); }
  void for_each_outbox(const std::function<void(outbox&)>& visit);
  void for_each_inbox(const std::function<void(inbox&)>& visit);

  /// `reply` must be a request.
  void cancel(completion& reply, cancel_scope scope) {
    calls_to(static_cast<request&>(reply).unit).cancel(reply, scope);
  }

  // Each starts its layer if that is new.
  upper_layer& tasks() {
    if (!tasks_) layers_.push_back((tasks_ = start_task_layer(*this)).get());
    return *tasks_;
  }
  global_layer& globals() {
    if (!globals_) layers_.push_back((globals_ = start_global_layer(*this)).get());
    return *globals_;
  }
  [[nodiscard]] upper_layer* tasks_if_started() const noexcept { return tasks_.get(); }
  [[nodiscard]] const std::vector<upper_layer*>& started_layers() const noexcept { return layers_; }

  /// Sends what was kept back to be packed with more.
  void flush() {
    if (is_shut_down_) stop_here_if_exiting();
    for (upper_layer* layer : layers_) layer->flush();
    net.flush();
  }

  /// Wakes the progress thread.
  void alert() noexcept { job_.near->alert_bell().ring(); }

  /// Polls, for a thread that is busy in ferry but not waiting. It leaves bulk bytes to the progress thread.
  void look_for_news();

  /// Takes in what the processes of this node have sent, if anything.
  void catch_up_with_node() {
    if (job_.near->has_news()) drain();
  }

  void lose(const loss& lost);

  /// Whether nothing that this process started or was asked for is unfinished.
  [[nodiscard]] bool idle() const noexcept;

  [[nodiscard]] int waiting_threads() const noexcept { return waiting_threads_; }

  /// Changes whenever a waiting thread polls.
  [[nodiscard]] std::uint64_t waiter_polls() const noexcept { return waiter_polls_; }

  process_table peers;
  network net;
  request_table requests;
  scheduler jobs;
  device_directory directory;
  device_table devices;
  buffer_allocator buffers;
  hazard_tracker hazards;
  poison_table poison;
  transfers copies;
  outbox calls_out;  ///< To CPUs.
  inbox calls_in;    ///< For the CPU.
  object_table objects;
  wait_watch waits;
  deadlock_watch deadlocks;
  termination ending;
  callback_thread outside;
  trace_recorder trace;
  const std::string profile_path;
  std::uint64_t unhurried_arrivals = 0;  ///< Messages that nobody needs before their receiver waits for them.

 private:
  static constexpr unsigned jobs_per_poll = 256;

  /// A waiting thread's progress towards sleep.
  struct rest {
    duration nap_during_bulk() noexcept;

    backoff pace;
    std::optional<doorbell::ticket> ticket;
    time_point woke_at{};
    time_point moves_bytes_until{};
  };

  [[noreturn]] static void throw_no_runtime();

  [[nodiscard]] bool may_run_jobs(const thread_context& thread) const noexcept {
    return thread.running_fiber == nullptr && !thread.runs_no_cpu_calls &&
           (job_.part == role::host || thread.serves_calls);
  }

  bool poll() noexcept {
    if (is_shut_down_) stop_here_if_exiting();
    const bool happened = poll_or_give_up();
    if (!new_losses_.empty()) [[unlikely]] {
      settle_losses();
    }
    return happened;
  }

  outbox& calls_to_device(unit_number unit);
  inbox& inbox_of(unit_number unit);
  bool await_frame_patiently(const shm_link& from);
  void take_short_results(const completion& awaited, const thread_context& thread);
  void wait_slowly(completion& awaited, time_point deadline, thread_context& thread);
  bool poll_or_give_up() noexcept;
  void suspend(completion& awaited, time_point deadline, fiber& own_stack);
  void leave_stack(completion& awaited, time_point deadline, fiber& own_stack);
  void resume_environment(std::uint32_t number) const noexcept;
  void on_failure(int source, std::uint32_t number, const std::exception_ptr& error);
  void on_release(const resource& unused);
  void run_queued_jobs(thread_context& thread);
  void slow_down(rest& state, thread_context& thread, time_point deadline);
  void report_loss(int rank);
  void settle_losses();

  void on_message(const arrival& message) override;
  void on_oversized(const arrival& start, std::size_t size, const std::exception_ptr& why) override;
  void on_rare_message(int source, const header& head, reader& in);
  void on_garbage(int source, const char* what_is_wrong) override;
  void on_death(int peer) override;

  static inline constinit std::atomic<engine*> instance{nullptr};

  doorbell& arrivals_;
  std::array<std::atomic<outbox*>, last_unit> device_outboxes_{};  ///< Owned. Each is made on first use.
  std::vector<loss> new_losses_;                                   ///< Heard of within a poll, and settled after it.
  std::uint64_t waiter_polls_ = 0;
  int waiting_threads_ = 0;
  bool is_shut_down_ = false;
  std::unique_ptr<upper_layer> tasks_;
  std::unique_ptr<global_layer> globals_;
  std::vector<upper_layer*> layers_;
  progress_thread helper_;
};

template <class Done>
void engine::drive_until(Done done, time_point deadline) {
  thread_context& thread = this_thread_context();
  const bool runs_jobs = may_run_jobs(thread);
  rest state;
  ++waiting_threads_;
  const bool was_waiting = std::exchange(thread.is_waiting, true);
  for (unsigned jobs_run = 0; !done(); runtime_lock.let_others_in()) {
    if (cores_are_lent && jobs.queued() != 0) [[unlikely]] {
      take_cores_back();
    }
    bool worked = runs_jobs && jobs.run_next(thread);
    if (!worked) flush();
    if (!worked || ++jobs_run % jobs_per_poll == 0) {
      ++waiter_polls_;
      worked |= poll();
    }
    if (deadline != no_deadline && now() >= deadline) break;
    if (worked) {
      state.pace.reset();
      state.ticket.reset();
    } else if (!state.pace.keep_spinning(thread)) {
      slow_down(state, thread, runs_jobs ? std::min(deadline, jobs.next_deadline()) : deadline);
    }
  }
  thread.is_waiting = was_waiting;
  --waiting_threads_;
}

}  // namespace ferry::detail
