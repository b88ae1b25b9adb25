#pragma once

#include "base/fiber/stack_block.hpp"
#include "base/thread_context.hpp"

#include <cstddef>
#include <memory>

namespace ferry::detail {

/// A stack on which a function can be suspended and later resumed, by any thread. It keeps its own exception state.
class fiber {
 public:
  using function = void (*)(void* argument) noexcept;

  /// Null if the system has no room for another stack.
  static std::unique_ptr<fiber> create(std::size_t stack_size);

  /// On one of the stacks of a block.
  fiber(std::shared_ptr<const stack_block> block, std::size_t number) noexcept;

  fiber(const fiber&) = delete;
  fiber& operator=(const fiber&) = delete;
  ~fiber();

  /// Runs `body` on this stack until it returns or suspends.
  void start(thread_context& thread, function body, void* argument) noexcept;
  void resume(thread_context& thread) noexcept;

  /// Called on this fiber: returns from `start` or `resume`.
  void suspend() noexcept;

  [[nodiscard]] bool finished() const noexcept { return body_ == nullptr; }

  /// Then each of its turns costs two system calls.
  [[nodiscard]] bool shares_block() const noexcept { return shares_block_; }

 private:
  /// The layout of `__cxa_eh_globals` in the Itanium C++ ABI.
  struct exception_state {
    void* caught = nullptr;
    unsigned int uncaught = 0;
  };

  template <class Switch>
  void run(thread_context& thread, Switch switch_stacks) noexcept;
  static void enter(void* self) noexcept;
  void note_arrival() noexcept;
  void note_departure() noexcept;

  std::shared_ptr<const stack_block> block_;
  std::byte* floor_;
  std::size_t size_;
  bool shares_block_;
  function body_ = nullptr;
  void* argument_ = nullptr;
  void* own_registers_ = nullptr;
  void* parent_registers_ = nullptr;
  exception_state exceptions_;
  void* kernel_failure_ = nullptr;

  // For the sanitizers, which must be told of every switch.
  void* tsan_fiber_ = nullptr;
  void* asan_fake_stack_ = nullptr;
  const void* parent_stack_floor_ = nullptr;
  std::size_t parent_stack_size_ = 0;
};

}  // namespace ferry::detail
