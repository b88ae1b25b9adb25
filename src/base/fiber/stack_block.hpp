#pragma once

#include "base/system/mapping.hpp"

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

  [[nodiscard]] std::size_t count() const noexcept { return count_; }
  [[nodiscard]] std::size_t stack_size() const noexcept { return stack_size_; }

  /// The lowest address of a stack.
  [[nodiscard]] std::byte* floor(std::size_t number) const noexcept {
    return memory_.data() + number * (guard_size_ + stack_size_) + guard_size_;
  }

  void protect_guard(std::byte* floor, bool is_protected) const noexcept;

  /// Gives a stack's memory back.
  void discard(std::byte* floor) const noexcept;

 private:
  mapping memory_;
  std::size_t guard_size_ = 0;
  std::size_t stack_size_ = 0;
  std::size_t count_ = 0;
};

/// What `main` may use by `ulimit -s`, but at least 8 MiB, and 512 MiB if that is unlimited.
std::size_t default_stack_size() noexcept;

}  // namespace ferry::detail
