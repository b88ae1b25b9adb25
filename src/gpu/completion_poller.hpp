#pragma once

#include "base/doorbell.hpp"

#include <atomic>
#include <functional>
#include <thread>

namespace ferry::detail {

/// A thread that polls in place of another while that is away in user code, which may take any time. It naps between
/// polls, so a short absence costs next to nothing, and otherwise sleeps.
class completion_poller {
 public:
  /// `poll` returns whether there is more to wait for.
  explicit completion_poller(std::function<bool()> poll) : poll_(std::move(poll)) {}
  ~completion_poller() { stop(); }

  // For the one thread that it stands in for.
  void enable();
  void disable() noexcept { is_needed_ = false; }

  void stop();

 private:
  void run();

  std::function<bool()> poll_;
  std::atomic<bool> is_needed_{false};
  std::atomic<bool> stopping_{false};
  doorbell bell_;
  std::thread thread_;
};

}  // namespace ferry::detail
