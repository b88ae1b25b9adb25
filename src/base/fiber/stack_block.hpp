#pragma once

#include <cstddef>
#include <memory>

namespace ferry::detail {

/// One mapping for one or more stacks, each with a guard below it. Only touched pages take memory.
///
/// A protected guard splits the mapping, and a process has only some 65,000 of those. So a block of several stacks
/// leaves its guards open, and whoever runs on one of its stacks protects that guard meanwhile.
class stack_block {
 public:
  /// Null if the system has no room for it.
  static std::shared_ptr<stack_block> map(std::size_t stack_size, std::size_t count);

  stack_block(const stack_block&) = delete;
  stack_block& operator=(const stack_block&) = delete;
  ~stack_block();

  [[nodiscard]] std::size_t count() const noexcept { return count_; }
  [[nodiscard]] std::size_t stack_size() const noexcept { return stack_size_; }

  /// The lowest address of a stack.
  [[nodiscard]] std::byte* floor(std::size_t number) const noexcept {
    return start_ + number * (guard_size_ + stack_size_) + guard_size_;
  }

  void protect_guard(std::byte* floor, bool is_protected) const noexcept;

  /// Gives a stack's memory back.
  void discard(std::byte* floor) const noexcept;

 private:
  stack_block(std::size_t stack_size, std::size_t count) noexcept;

  [[nodiscard]] std::size_t size() const noexcept { return count_ * (guard_size_ + stack_size_); }

  std::byte* start_ = nullptr;
  std::size_t guard_size_;
  std::size_t stack_size_;
  std::size_t count_;
};

/// What `main` may use by `ulimit -s`, but at least 8 MiB, and 512 MiB if that is unlimited.
std::size_t default_stack_size() noexcept;

}  // namespace ferry::detail
