#include "gpu/completion_poller.hpp"

#include "base/background_thread.hpp"
#include "base/backoff.hpp"

namespace ferry::detail {

void completion_poller::enable() {
  is_needed_ = true;
  if (!thread_.joinable()) thread_ = start_background_thread("ferry-gpu-poll", [this] { run(); });
  bell_.ring();
}

void completion_poller::stop() {
  stopping_ = true;
  bell_.ring();
  if (thread_.joinable()) thread_.join();
}

/// A nap cannot be cut short, so that the bell rings at most once a nap.
void completion_poller::run() {
  constexpr nap_policy naps{.shortest = 50us, .longest = 1ms, .share = 64};
  while (!stopping_) {
    const time_point start = now();
    do {
      std::this_thread::sleep_for(naps.after(now() - start));
    } while (is_needed_ && poll_() && !stopping_);
    const doorbell::ticket ticket = bell_.arm();
    if (!stopping_ && !(is_needed_ && poll_())) bell_.sleep(ticket, duration::max());
  }
}

}  // namespace ferry::detail
