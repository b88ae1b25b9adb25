#include "base/background_thread.hpp"

#include "base/library_threads.hpp"
#include "base/signals.hpp"

#include <pthread.h>

#include <optional>

namespace ferry::detail {
namespace {

/// Raises the stack size of new threads for a scope, as `std::thread` takes no attributes.
class larger_thread_stacks {
 public:
  explicit larger_thread_stacks(std::size_t least) noexcept {
    has_attributes_ = pthread_getattr_default_np(&attributes_) == 0;
    if (!has_attributes_) return;
    pthread_attr_getstacksize(&attributes_, &usual_);
    if (least > usual_) set_size(least);
  }
  larger_thread_stacks(const larger_thread_stacks&) = delete;
  larger_thread_stacks& operator=(const larger_thread_stacks&) = delete;
  ~larger_thread_stacks() {
    if (!has_attributes_) return;
    set_size(usual_);
    pthread_attr_destroy(&attributes_);
  }

 private:
  void set_size(std::size_t size) noexcept {
    pthread_attr_setstacksize(&attributes_, size);
    pthread_setattr_default_np(&attributes_);
  }

  pthread_attr_t attributes_{};
  bool has_attributes_ = false;
  std::size_t usual_ = 0;
};

}  // namespace

std::thread start_background_thread(const char* name, std::function<void()> body, std::size_t least_stack) {
  const signals_blocked inherited_by_the_thread;
  std::optional<larger_thread_stacks> stacks;
  if (least_stack != 0) stacks.emplace(least_stack);
  return std::thread([name, body = std::move(body)] {
    pthread_setname_np(pthread_self(), name);
    limit_openmp_on_this_thread();
    body();
  });
}

}  // namespace ferry::detail
