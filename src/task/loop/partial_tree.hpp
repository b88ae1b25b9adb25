#pragma once

#include "task/loop/footprint.hpp"

#include <vector>

namespace ferry::detail {

/// Some subtrees of a reduction. Its tree is the binary one over all leaves, row by row, so the bits of its result do
/// not depend on who has folded what. It is pure.
class partial_tree final : public reduction_tree {
 public:
  partial_tree(const loop_description& loop, const box& part);

  std::span<std::byte> leaf_values() override { return leaf_values_; }

  /// Folds the part's leaves into as few subtrees as they make up or, while it has shares, those into the result.
  void fold(combiner combine, const void* operation) override;

  /// The subtrees, for another member.
  [[nodiscard]] bytes_view share() const noexcept { return subtrees_; }

  /// Refers to the shares of all parts, or to none again.
  void set_shares(std::span<const byte_buffer> shares);

  [[nodiscard]] bytes_view result() const noexcept { return share().subspan(sizeof(subtree), value_size_); }

 private:
  /// Its value follows it.
  struct subtree {
    std::uint64_t first_leaf;
    std::uint64_t leaves;  ///< A power of two that divides the first.
  };

  [[nodiscard]] std::size_t record_size() const noexcept { return sizeof(subtree) + value_size_; }
  void push(subtree added, const std::byte* value, combiner combine, const void* operation);

  std::size_t value_size_;
  index_set leaves_;  ///< The part's, by their numbers.
  std::vector<std::byte> leaf_values_;
  std::vector<std::byte> subtrees_;
  std::vector<const std::byte*> gathered_;
};

}  // namespace ferry::detail
