#include "base/quiet_thread.hpp"

#include "base/signals.hpp"

namespace ferry::detail {

std::thread start_quiet_thread(const char* name, std::function<void()> body) {
  const signals_blocked inherited_by_the_thread;
  return std::thread([name, body = std::move(body)] {
    pthread_setname_np(pthread_self(), name);
    body();
  });
}

}  // namespace ferry::detail
