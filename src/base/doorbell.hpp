#pragma once

#include "base/time.hpp"

#include <atomic>
#include <cstdint>

namespace ferry::detail {

/// Lets threads sleep until there is news. It works across processes when it lies in shared memory.
///
/// A sleeper arms it, looks for news once more, then sleeps. Whoever brings news publishes it and rings.
class doorbell {
 public:
  using ticket = std::uint32_t;

  ticket arm() noexcept { return word_.fetch_or(armed) | armed; }

  /// Returns at once if the bell has rung since `arm`.
  void sleep(ticket from_arm, duration at_most) noexcept;

  [[nodiscard]] bool has_rung_since(ticket from_arm) const noexcept { return word_.load() != from_arm; }

  /// One load, unless the bell is armed.
  void ring() noexcept {
    std::uint32_t seen = word_.load();
    if ((seen & armed) != 0 && word_.compare_exchange_strong(seen, seen + 1)) wake_all();
  }

 private:
  static constexpr std::uint32_t armed = 1;

  void wake_all() noexcept;

  std::atomic<std::uint32_t> word_{0};
};

}  // namespace ferry::detail
