#include "base/background_thread.hpp"

#include "base/library_threads.hpp"
#include "base/scope_exit.hpp"
#include "base/signals.hpp"

#include <pthread.h>

namespace ferry::detail {
namespace {

std::thread start_thread(const char* name, std::function<void()> body) {
  const signals_blocked inherited_by_the_thread;
  return std::thread([name, body = std::move(body)] {
    pthread_setname_np(pthread_self(), name);
    limit_openmp_on_this_thread();
    body();
  });
}

}  // namespace

std::thread start_background_thread(const char* name, std::function<void()> body, std::size_t least_stack) {
  pthread_attr_t defaults;
  if (least_stack == 0 || pthread_getattr_default_np(&defaults) != 0) return start_thread(name, std::move(body));

  // `std::thread` takes no attributes, so the process's default is raised meanwhile.
  std::size_t usual = 0;
  pthread_attr_getstacksize(&defaults, &usual);
  const auto set_stack_size = [&defaults](std::size_t size) {
    pthread_attr_setstacksize(&defaults, size);
    pthread_setattr_default_np(&defaults);
  };
  const scope_exit restore([&] {
    set_stack_size(usual);
    pthread_attr_destroy(&defaults);
  });
  if (least_stack > usual) set_stack_size(least_stack);
  return start_thread(name, std::move(body));
}

}  // namespace ferry::detail
