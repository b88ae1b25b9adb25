#pragma once

#include "base/fiber/fiber.hpp"

#include <memory>
#include <vector>

namespace ferry::detail {

/// The stacks of one scheduler. It hands out no more than an allowance, which grows when that is the only way on.
class stack_pool {
 public:
  /// 0 for the default size. Throws `ferry::error` if not even one can be had.
  explicit stack_pool(std::size_t stack_size);

  /// Whether `take` may be called.
  bool has_spare() { return !spares_.empty() || add_spare(); }

  fiber* take() noexcept {
    fiber* const taken = spares_.back().release();
    spares_.pop_back();
    ++in_use_;
    return taken;
  }

  void give_back(fiber* finished) {
    std::unique_ptr<fiber> owned(finished);
    --in_use_;
    if (allowance_ != first_allowance || owned->shares_block()) [[unlikely]] {
      if (!keeps_after_growth(*owned)) return;
    }
    spares_.push_back(std::move(owned));
    while (spares_.size() > least_kept && spares_.size() > in_use_) spares_.pop_back();
  }

  /// Returns whether there is a spare now.
  bool grow();

  [[nodiscard]] std::size_t in_use() const noexcept { return in_use_; }
  [[nodiscard]] std::size_t stack_size() const noexcept { return stack_size_; }

 private:
  static constexpr std::size_t least_kept = 128;

  /// So many have a mapping of their own. The rest share blocks.
  static constexpr std::size_t first_allowance = 4096;

  bool add_spare();
  bool keeps_after_growth(const fiber& finished) noexcept;

  std::size_t stack_size_;
  std::vector<std::unique_ptr<fiber>> spares_;
  std::size_t in_use_ = 0;
  std::size_t allowance_ = first_allowance;
  std::shared_ptr<const stack_block> block_;
  std::size_t used_of_block_ = 0;
};

}  // namespace ferry::detail
