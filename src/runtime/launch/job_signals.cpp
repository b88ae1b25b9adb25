#include "runtime/launch/job_signals.hpp"

#include "base/signals.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>

namespace ferry::detail {
namespace {

constinit std::atomic<pid_t> shielded_process{0};  ///< A forked child inherits the handler, but is no target.

bool comes_from_outside(int number, const siginfo_t& about) noexcept {
  if (about.si_code == SI_USER || about.si_code == SI_QUEUE || about.si_code == SI_TKILL) {
    return about.si_pid != getpid();
  }
  const bool terminal_sends_it = number == SIGHUP || number == SIGINT || number == SIGQUIT;
  return about.si_code == SI_KERNEL && terminal_sends_it;
}

void on_job_signal(int number, siginfo_t* about, void* /*context*/) noexcept {
  struct sigaction action{};
  sigaction(number, nullptr, &action);
  if (action.sa_sigaction != on_job_signal) return;  // The program's own handler calls the one that it replaced.

  // `about` is not filled in once the program has put this handler back with `signal`, taking it for the default.
  const bool knows_sender = (action.sa_flags & SA_SIGINFO) != 0;
  if (knows_sender && getpid() == shielded_process && comes_from_outside(number, *about)) return;
  action = {};
  action.sa_handler = SIG_DFL;
  sigaction(number, &action, nullptr);
  raise(number);
}

/// Programs that are run from here would inherit an ignored or a blocked signal, but do not inherit a handler.
void outlive_signal(int number) {
  struct sigaction action{};
  if (sigaction(number, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) return;
  action.sa_sigaction = on_job_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(number, &action, nullptr);
}

}  // namespace

void leave_job_signals_to_host() {
  shielded_process = getpid();
  for (const int number : job_signals()) outlive_signal(number);
}

}  // namespace ferry::detail
