#include "base/thread_context.hpp"

#include <pthread.h>

namespace ferry::detail {
namespace {

const std::byte* find_stack_floor() noexcept {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return nullptr;
  void* floor = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &floor, &size);
  pthread_attr_destroy(&attributes);
  return static_cast<const std::byte*>(floor);
}

}  // namespace

[[gnu::noinline]] thread_context& this_thread_context() noexcept {
  asm volatile("");  // Keeps the compiler from reusing the result across a fiber switch.
  return own_thread_context;
}

std::size_t stack_room() noexcept {
  thread_context& thread = this_thread_context();
  if (thread.stack_floor == nullptr) thread.stack_floor = find_stack_floor();
  const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  return here - reinterpret_cast<std::uintptr_t>(thread.stack_floor);
}

}  // namespace ferry::detail
