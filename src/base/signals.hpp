#pragma once

#include <pthread.h>

#include <csignal>
#include <initializer_list>
#include <vector>

namespace ferry::detail {

/// Blocks the calling thread's asynchronous signals for a scope.
class signals_blocked {
 public:
  signals_blocked() noexcept {
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_BLOCK, &blocked, &before_);
  }
  signals_blocked(const signals_blocked&) = delete;
  signals_blocked& operator=(const signals_blocked&) = delete;
  ~signals_blocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

  [[nodiscard]] const sigset_t& mask_before() const noexcept { return before_; }

 private:
  sigset_t before_{};
};

/// Those that a terminal or a batch system may send to a whole job.
std::vector<int> job_signals();

/// Puts their actions back at the end of a scope. UCX and LLVM, which MPI and OpenCL load, install handlers that end
/// the process, in place of the program's or ferry's.
class job_signal_actions_kept {
 public:
  job_signal_actions_kept();
  job_signal_actions_kept(const job_signal_actions_kept&) = delete;
  job_signal_actions_kept& operator=(const job_signal_actions_kept&) = delete;
  ~job_signal_actions_kept();

 private:
  struct saved_action {
    int number;
    struct sigaction action;
  };

  std::vector<saved_action> before_;
};

}  // namespace ferry::detail
