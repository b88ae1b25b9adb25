#include "base/doorbell.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <ctime>

namespace ferry::detail {

void doorbell::sleep(ticket from_arm, duration at_most) noexcept {
  if (at_most <= 0ns) return;
  const timespec timeout{.tv_sec = at_most / 1s, .tv_nsec = (at_most % 1s).count()};
  syscall(SYS_futex, &word_, FUTEX_WAIT, from_arm, &timeout, nullptr, 0);
}

void doorbell::wake_all() noexcept { syscall(SYS_futex, &word_, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0); }

}  // namespace ferry::detail
