// The life of the runtime: it assembles the layers, and ends the job on a return or an `exit`.
#include <ferry/runtime.hpp>

#include "base/library_threads.hpp"
#include "base/scope_exit.hpp"
#include "base/text.hpp"
#include "call/callback_thread.hpp"
#include "call/posts.hpp"
#include "call/service.hpp"
#include "global/service.hpp"
#include "gpu/service.hpp"
#include "io/service.hpp"
#include "memory/service.hpp"
#include "runtime/launch/launch.hpp"
#include "runtime/launch/settings.hpp"
#include "runtime/trace_collector.hpp"
#include "task/service.hpp"

#include <pthread.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <thread>

namespace ferry {
namespace detail {
namespace {

/// The life of the one runtime of this process. It is on the heap, so that `exit` does not destroy it under its
/// threads.
class session {
 public:
  session(membership job, const options& settings)
      : host_state_(job.part != role::peer ? std::make_unique<host_state_scope>(job.part == role::host) : nullptr),
        runtime_(std::move(job), settings) {
    runtime_.add_service<memory_service>();
    runtime_.add_service<call_service>();
    runtime_.add_service<gpu_service>();
    runtime_.add_service<task_service>();
    runtime_.add_service<global_service>();
    runtime_.add_service<io_service>();
    runtime_.add_service<callback_thread>();  // Last, so that its callbacks may use any layer until it has stopped.
    runtime_.start();
    if (!settings.trace.empty() && runtime_.peers.is_host()) {
      trace_.emplace(runtime_.messages, runtime_.trace, settings.trace);
    }
    if (part() == role::peer) server_ = std::thread([this] { serve_beside_main(); });
  }

  [[nodiscard]] role part() const noexcept { return runtime_.job.part; }

  /// Ends the job from `exit`, which may come from any thread, from a call, or from a signal handler that has
  /// interrupted ferry. Other threads may still be looking at the runtime afterwards, so it must not be deleted.
  void finish_for_exit() {
    const thread_context& thread = this_thread_context();
    const bool is_in_job = thread.running_fiber != nullptr;
    if ((thread.is_waiting && !is_in_job) || !planning_lock.try_lock_for(1s)) return;
    planning_lock.unlock();
    if (!runtime_lock.try_lock_for(1s)) return;
    const bool has_devices = !runtime_.get<memory_service>().devices.empty();
    if (!is_in_job) runtime_.get<call_service>().calls_out.close_fast_paths();
    runtime_lock.unlock();
    if (is_in_job) return await_posts_from_inside_a_call();

    // A static's destructor may yet join the other threads, so they must go on. A GPU's driver does not last that long.
    if (has_devices || !has_other_calling_threads()) return finalize();
    close_exit_gate();
    runtime_.ending.await_end_of_calls();
    open_exit_gate();
    leaves_after_statics_ = true;
  }

  void finish_after_statics() {
    if (leaves_after_statics_) finalize();
  }

  /// Returns when no process of the job has work left.
  void finish() {
    if (part() != role::peer) {
      take_part_in_ending();
      return;
    }
    main_is_done_.complete();
    server_.join();
  }

 private:
  void finalize() {
    close_exit_gate();
    finish();
    runtime_.shut_down();
    runtime_.job.leave();
    const runtime_guard lock(runtime_lock);
    completion::drop_all_errors();
  }

  void serve_beside_main() {
    pthread_setname_np(pthread_self(), "ferry-calls");
    limit_openmp_on_this_thread();
    this_thread_context().serves_calls = true;
    {
      const runtime_guard lock(runtime_lock);
      runtime_.progress.drive_until([this] { return main_is_done_.is_done(); });
    }
    take_part_in_ending();
  }

  void take_part_in_ending() {
    this_thread_context().serves_calls = part() != role::host;
    if (runtime_.peers.is_host()) {
      runtime_.ending.await_end_of_work();
      if (trace_) trace_->finish();
      runtime_.ending.stop_all();
    } else {
      runtime_.ending.serve_until_stopped();
    }
  }

  std::unique_ptr<host_state_scope> host_state_;
  runtime_context runtime_;
  std::optional<trace_collector> trace_;
  completion main_is_done_;
  std::thread server_;
  bool leaves_after_statics_ = false;
};

constinit std::atomic<bool> runtime_exists{false};
constinit session* live_session = nullptr;
constinit std::atomic<bool> session_is_ending{false};

void flush_output() {
  std::cout.flush();
  std::clog.flush();
  std::fflush(nullptr);
}

void end_session() {
  if (live_session == nullptr) return;
  if (session_is_ending.exchange(true)) {
    const runtime_guard lock(runtime_lock);
    return stop_here_if_exiting();
  }
  if (live_session->part() == role::host) flush_output();
  live_session->finish();
  flush_output();
  delete std::exchange(live_session, nullptr);
  report_held_errors();
  session_is_ending = false;
  runtime_exists = false;
}

/// `exit(0)` in the host ends the job as a return would. A launcher would otherwise count it as a failure.
void end_at_exit(int status, void* /*unused*/) {
  if (status != EXIT_SUCCESS || live_session == nullptr || live_session->part() != role::host) return;
  if (session_is_ending.exchange(true)) return;
  flush_output();
  live_session->finish_for_exit();
}

[[gnu::destructor]] void end_after_statics() {
  if (live_session != nullptr) live_session->finish_after_statics();
}

/// A forked child has none of the runtime's threads, and must not write into its rings.
void disown_after_fork() {
  live_session = nullptr;
  session_is_ending = false;
  runtime_exists = false;
  has_pending_writes = false;
  planning_lock.reset();
  runtime_context::disown();
}

template <class Launch>
void start_session(const options& requested, Launch launch) {
  if (runtime_exists.exchange(true)) {
    throw make_error("this process already has a runtime. Keep one ferry::runtime, made at the start of main");
  }
  forget_error_causes();
  try {
    const options settings = with_environment(requested);
    live_session = new session(launch(settings), settings);
  } catch (...) {
    runtime_exists = false;
    throw;
  }
  // Exit handlers run newest first, and GPU drivers add theirs at any time. A thread's own objects are destroyed before
  // any of them, so one that is added then runs first, while the drivers still work.
  thread_local const scope_exit at_end_of_thread([] {
    if (runtime_exists) on_exit(end_at_exit, nullptr);
  });
  on_exit(end_at_exit, nullptr);  // For an exit from another thread.
  static const int is_hooked = pthread_atfork(nullptr, nullptr, disown_after_fork);
  static_cast<void>(is_hooked);
}

}  // namespace
}  // namespace detail

runtime::runtime(int argc, char** argv, const options& settings) {
  detail::start_session(settings, [=](const options& checked) { return detail::launch(argc, argv, checked); });
  if (detail::live_session->part() != detail::role::target) return;
  // Whole lines, so that the output of several targets does not mix, and a crash loses none.
  std::fflush(stdout);
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
  detail::end_session();
  if (!settings.targets_return) std::exit(EXIT_SUCCESS);
  has_ended_ = true;
}

runtime::runtime(detail::communicator_handle communicator, const options& settings) {
  detail::start_session(settings,
                        [=](const options& checked) { return detail::join_program(communicator.bits, checked); });
}

runtime::~runtime() {
  if (!has_ended_) detail::end_session();
}

}  // namespace ferry
