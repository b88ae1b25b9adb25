#include "base/signals.hpp"

namespace ferry::detail {

std::vector<int> job_signals() {
  std::vector<int> numbers{SIGHUP,  SIGINT,  SIGQUIT, SIGUSR1,   SIGUSR2, SIGALRM,
                           SIGTERM, SIGXCPU, SIGXFSZ, SIGVTALRM, SIGIO,   SIGPWR};
  for (int number = SIGRTMIN; number < SIGRTMAX; ++number) numbers.push_back(number);  // Valgrind keeps the last.
  return numbers;
}

job_signal_actions_kept::job_signal_actions_kept() {
  for (const int number : job_signals()) {
    if (number >= SIGRTMIN) break;  // A library that takes one of those needs it.
    before_.push_back({number, {}});
    sigaction(number, nullptr, &before_.back().action);
  }
}

job_signal_actions_kept::~job_signal_actions_kept() {
  for (const saved_action& each : before_) sigaction(each.number, &each.action, nullptr);
}

}  // namespace ferry::detail
