#include "base/signals.hpp"

#include <map>

namespace ferry::detail {

std::vector<int> job_signals() {
  std::vector<int> numbers{SIGHUP,  SIGINT,  SIGQUIT, SIGUSR1,   SIGUSR2, SIGALRM,
                           SIGTERM, SIGXCPU, SIGXFSZ, SIGVTALRM, SIGIO,   SIGPWR};
  for (int number = SIGRTMIN; number < SIGRTMAX; ++number) numbers.push_back(number);  // Valgrind keeps the last.
  return numbers;
}

scope_exit<std::function<void()>> keep_job_signal_actions() {
  std::map<int, struct sigaction> before;
  for (const int number : job_signals()) {
    if (number >= SIGRTMIN) break;  // A library that takes one of those needs it.
    sigaction(number, nullptr, &before[number]);
  }
  return scope_exit<std::function<void()>>([before] {
    for (const auto& [number, action] : before) sigaction(number, &action, nullptr);
  });
}

}  // namespace ferry::detail
