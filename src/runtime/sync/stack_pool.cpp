#include "runtime/sync/stack_pool.hpp"

#include "base/machine.hpp"
#include "base/text.hpp"

#include <algorithm>

namespace ferry::detail {

stack_pool::stack_pool(std::size_t stack_size) : stack_size_(stack_size != 0 ? stack_size : default_stack_size()) {
  if (has_spare()) return;
  throw make_error("cannot map a stack of ", describe_bytes(stack_size_), ". Lower options::stack_size");
}

bool stack_pool::add_spare() {
  constexpr std::size_t stacks_per_block = 64;
  if (in_use_ >= allowance_) return false;
  if (in_use_ < first_allowance) {
    if (std::unique_ptr<fiber> fresh = fiber::create(stack_size_)) spares_.push_back(std::move(fresh));
    return !spares_.empty();
  }
  if (!block_ || used_of_block_ == stacks_per_block) {
    block_ = stack_block::map(stack_size_, stacks_per_block);
    used_of_block_ = 0;
  }
  if (block_) spares_.push_back(std::make_unique<fiber>(block_, used_of_block_++));
  return !spares_.empty();
}

/// Endless recursion must meet a limit before it meets the end of the memory.
bool stack_pool::grow() {
  constexpr std::size_t most_stacks = std::size_t{1} << 18U;  // As deep as a small function recurses in 8 MiB.
  if (in_use_ < allowance_ || available_memory() < total_memory() / 8) return false;
  allowance_ = std::min(allowance_ + allowance_ / 8, most_stacks);
  return has_spare();
}

bool stack_pool::keeps_after_growth(const fiber& finished) noexcept {
  if (in_use_ >= first_allowance / 2) return true;
  allowance_ = first_allowance;
  block_.reset();
  return !finished.shares_block();
}

}  // namespace ferry::detail
