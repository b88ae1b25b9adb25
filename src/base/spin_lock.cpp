#include "base/spin_lock.hpp"

#include <thread>

namespace ferry::detail {

void spin_lock::lock_contended() noexcept {
  constexpr int spins = 64;
  constexpr int yields = 64;
  assert(!is_held_by_this_thread() && "the lock is taken twice. Do not wait with it, or in a handler");
  contenders_.fetch_add(1, std::memory_order_relaxed);
  for (int attempt = 0; held_.load(std::memory_order_relaxed) || !try_lock();) {
    if (attempt == spins + yields) {
      std::this_thread::sleep_for(20us);
    } else if (attempt++ < spins) {
      cpu_relax();
    } else {
      std::this_thread::yield();
    }
  }
  contenders_.fetch_sub(1, std::memory_order_relaxed);
}

bool spin_lock::try_lock_for(duration limit) noexcept {
  const time_point deadline = now() + limit;
  contenders_.fetch_add(1, std::memory_order_relaxed);
  bool is_taken = try_lock();
  for (; !is_taken && now() < deadline; is_taken = try_lock()) std::this_thread::yield();
  contenders_.fetch_sub(1, std::memory_order_relaxed);
  return is_taken;
}

/// A contender that has fallen asleep takes a while to look again, and would otherwise never find it free.
void spin_lock::step_aside() noexcept {
  unlock();
  const time_point deadline = now() + 200us;
  do {
    std::this_thread::yield();
  } while (is_wanted() && !held_.load(std::memory_order_relaxed) && now() < deadline);
  lock();
}

}  // namespace ferry::detail
