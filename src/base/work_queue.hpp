#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace ferry::detail {

/// A thread for the runtime's slow work, such as a large `memcpy`. It starts with the first item. Thread-safe.
class work_queue {
 public:
  /// Debuggers show at most 15 characters of the name.
  explicit work_queue(const char* thread_name) noexcept : thread_name_(thread_name) {}
  ~work_queue() { stop(); }

  /// Items run in order.
  void submit(std::function<void()> item);

  /// Finishes the items.
  void stop();

 private:
  void run();

  const char* thread_name_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> items_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace ferry::detail
