#include "base/fiber.hpp"

#include "base/bits.hpp"

#include <cxxabi.h>
#include <sys/mman.h>

#include <utility>

// Weak, so that a library built without a sanitizer still serves a program built with one.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* floor, std::size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** old_floor, std::size_t* old_size);
[[gnu::weak]] void* __tsan_get_current_fiber();
[[gnu::weak]] void* __tsan_create_fiber(unsigned flags);
[[gnu::weak]] void __tsan_destroy_fiber(void* fiber);
[[gnu::weak]] void __tsan_switch_to_fiber(void* fiber, unsigned flags);

// In stack_switch.cpp.
void ferry_call_on_stack(void** save, void* stack_top, void (*body)(void*), void* argument);
void ferry_switch_stack(void** save, void* load);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace ferry::detail {
namespace {

/// As large as the kernel's own gap below a stack, so that a big local array does not jump over it.
constexpr std::size_t guard_size = std::size_t{1} << 20U;
constexpr std::size_t largest_page = std::size_t{64} << 10U;

bool has_asan() noexcept { return __sanitizer_start_switch_fiber != nullptr; }
bool has_tsan() noexcept { return __tsan_create_fiber != nullptr; }

}  // namespace

std::unique_ptr<fiber> fiber::create(std::size_t stack_size) {
  const std::size_t size = guard_size + round_up(stack_size, largest_page);
  void* mapping = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  std::unique_ptr<fiber> made(new fiber(static_cast<std::byte*>(mapping), size));
  if (mprotect(made->stack_floor(), size - guard_size, PROT_READ | PROT_WRITE) != 0) return nullptr;
  madvise(made->stack_floor(), size - guard_size, MADV_NOHUGEPAGE);
  return made;
}

fiber::fiber(std::byte* mapping, std::size_t mapping_size) noexcept : mapping_(mapping), mapping_size_(mapping_size) {
  if (has_tsan()) tsan_fiber_ = __tsan_create_fiber(0);
}

fiber::~fiber() {
  if (has_tsan()) __tsan_destroy_fiber(tsan_fiber_);
  munmap(mapping_, mapping_size_);
}

std::byte* fiber::stack_floor() const noexcept { return mapping_ + guard_size; }

template <class Switch>
void fiber::run(thread_context& thread, Switch switch_stacks) noexcept {
  if (thread.exception_state == nullptr) thread.exception_state = abi::__cxa_get_globals();
  auto& thread_exceptions = *static_cast<exception_state*>(thread.exception_state);
  std::swap(thread_exceptions, exceptions_);
  const std::byte* const parent_floor = std::exchange(thread.stack_floor, stack_floor());
  thread.running_fiber = this;

  void* parent_fake_stack = nullptr;
  void* const tsan_parent = has_tsan() ? __tsan_get_current_fiber() : nullptr;
  if (has_asan()) __sanitizer_start_switch_fiber(&parent_fake_stack, stack_floor(), mapping_size_ - guard_size);
  if (has_tsan()) __tsan_switch_to_fiber(tsan_fiber_, 0);
  switch_stacks();
  if (has_tsan()) __tsan_switch_to_fiber(tsan_parent, 0);
  if (has_asan()) __sanitizer_finish_switch_fiber(parent_fake_stack, nullptr, nullptr);

  thread.running_fiber = nullptr;
  thread.stack_floor = parent_floor;
  std::swap(thread_exceptions, exceptions_);
}

void fiber::start(thread_context& thread, function body, void* argument) noexcept {
  body_ = body;
  argument_ = argument;
  run(thread, [this] { ferry_call_on_stack(&parent_registers_, mapping_ + mapping_size_, enter, this); });
}

void fiber::resume(thread_context& thread) noexcept {
  run(thread, [this] { ferry_switch_stack(&parent_registers_, own_registers_); });
}

void fiber::suspend() noexcept {
  note_departure();
  ferry_switch_stack(&own_registers_, parent_registers_);
  note_arrival();
}

void fiber::enter(void* self) noexcept {
  auto& running = *static_cast<fiber*>(self);
  running.note_arrival();
  running.body_(running.argument_);
  running.body_ = nullptr;
  running.note_departure();
}

void fiber::note_arrival() noexcept {
  if (has_asan()) __sanitizer_finish_switch_fiber(asan_fake_stack_, &parent_stack_floor_, &parent_stack_size_);
}

void fiber::note_departure() noexcept {
  if (has_asan()) __sanitizer_start_switch_fiber(&asan_fake_stack_, parent_stack_floor_, parent_stack_size_);
}

}  // namespace ferry::detail
