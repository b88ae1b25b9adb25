#pragma once

#include "base/backoff.hpp"
#include "base/doorbell.hpp"
#include "base/spin_lock.hpp"

namespace ferry::detail {

/// Paces a thread that polls a device, which rings no bell. It spins, yields, and then naps for a small share of the
/// time that it has waited.
class device_pacer {
 public:
  explicit device_pacer(duration eager_time) noexcept : eager_time_(eager_time) {}

  void reset() noexcept { pace_.reset(); }
  [[nodiscard]] duration idle_for() const noexcept { return pace_.idle_for(); }

  /// A nap ends early if `bell` rings, and is left out if `has_news()`.
  template <class News>
  void pause(doorbell& bell, News has_news) {
    thread_context& thread = this_thread_context();
    if (pace_.keep_spinning(thread)) return cpu_relax();
    if (!pace_.time_to_sleep(thread) || (idle_for() < eager_time_ && now() >= thread.no_yield_until)) {
      return backoff::yield(thread);
    }
    const doorbell::ticket ticket = bell.arm();
    if (!has_news()) bell.sleep(ticket, naps.after(idle_for()));
  }

  void pause() {
    doorbell unrung;
    pause(unrung, [] { return false; });
  }

 private:
  static constexpr nap_policy naps{.shortest = 10us, .longest = 2ms, .share = 64};

  duration eager_time_;
  backoff pace_;
};

}  // namespace ferry::detail
