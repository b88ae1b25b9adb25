#include "base/work_queue.hpp"

#include "base/background_thread.hpp"

#include <utility>

namespace ferry::detail {

void work_queue::submit(std::function<void()> item) {
  const std::lock_guard lock(mutex_);
  if (stopping_) return;
  if (!thread_.joinable()) thread_ = start_background_thread(thread_name_, [this] { run(); });
  items_.push_back(std::move(item));
  changed_.notify_one();
}

void work_queue::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    changed_.notify_one();
  }
  if (thread_.joinable()) thread_.join();
}

void work_queue::run() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return stopping_ || !items_.empty(); });
    if (items_.empty()) return;
    std::function<void()> item = std::move(items_.front());
    items_.pop_front();
    lock.unlock();
    std::exchange(item, nullptr)();
    lock.lock();
  }
}

}  // namespace ferry::detail
