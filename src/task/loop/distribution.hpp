#pragma once

#include "task/loop/footprint.hpp"
#include "task/plan/machine.hpp"

#include <memory>
#include <vector>

namespace ferry::detail {

/// The memory that a device has for an array while loops use it: addresses for a box, row by row, and memory for some
/// or all of those.
struct block_layout {
  /// One that holds those elements, and a little more so that a first halo needs no other.
  static block_layout for_elements(const index_set& wanted, const array_shape& array, std::size_t page_size);

  bool operator==(const block_layout&) const = default;

  box bounds;
  index_set held;             ///< The elements that have memory.
  index_set pages;            ///< The bytes that have, unless all do.
  std::size_t bytes = 0;      ///< What it takes of the device.
  index_set wanted{};         ///< What it was made for.
  bool is_allocated = false;  ///< If not, the rest tells of the last one.
};

/// Where the elements of an array are up to date.
struct distribution {
  bool operator==(const distribution&) const = default;

  /// What a device has, and no node.
  [[nodiscard]] index_set on_no_node(std::size_t device, const machine& described) const;

  index_set zero;                ///< Never written, and so up to date in every node and in any new block.
  std::vector<index_set> valid;  ///< By space, like the next.
  std::vector<block_layout> blocks;
};

using shared_distribution = std::shared_ptr<const distribution>;

}  // namespace ferry::detail
