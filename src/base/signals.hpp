#pragma once

#include "base/scope_exit.hpp"

#include <pthread.h>

#include <csignal>
#include <functional>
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
scope_exit<std::function<void()>> keep_job_signal_actions();

}  // namespace ferry::detail
