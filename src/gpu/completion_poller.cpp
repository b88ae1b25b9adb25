#include "gpu/completion_poller.hpp"

#include "base/quiet_thread.hpp"

#include <algorithm>

namespace ferry::detail {

void completion_poller::take_over() {
  is_needed_ = true;
  if (!thread_.joinable()) thread_ = start_quiet_thread("ferry-completion_poller", [this] { run(); });
  bell_.ring();
}

void completion_poller::stop() {
  stopping_ = true;
  bell_.ring();
  if (thread_.joinable()) thread_.join();
}

/// A nap cannot be cut short, so that the bell rings at most once a nap.
void completion_poller::run() {
  while (!stopping_) {
    const time_point start = now();
    do {
      std::this_thread::sleep_for(std::clamp<duration>((now() - start) / 64, 50us, 1ms));
    } while (is_needed_ && poll_() && !stopping_);
    const doorbell::ticket ticket = bell_.arm();
    if (!stopping_ && !(is_needed_ && poll_())) bell_.sleep(ticket, duration::max());
  }
}

}  // namespace ferry::detail
