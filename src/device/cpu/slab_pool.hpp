#pragma once

#include "device/cpu/memory_budget.hpp"
#include "device/cpu/node_memory.hpp"

#include <array>
#include <map>
#include <mutex>
#include <set>
#include <vector>

namespace ferry::detail {

/// Cuts this process's small blocks from slabs, in powers of two, as a buddy allocator. Thread-safe.
///
/// Freed blocks are cached as they are. When there are many, or none has been needed for a while, they are joined with
/// their buddies, and whole pages and slabs go back to the system.
class slab_pool {
 public:
  static constexpr std::size_t page = 4096;

  slab_pool(node_memory& memory, memory_budget& budget) : memory_(memory), budget_(budget) {}

  /// Zeroed, and aligned to 64 bytes and to its size up to a page. A sparse block's whole pages are not touched.
  block_space take(std::size_t size, bool is_sparse);

  /// Zeroes the block's first 8 bytes at once.
  void give_back(const block_space& freed, std::size_t size);

  /// Empties the cache, unless a block has been taken since the last call.
  void trim_if_idle();

 private:
  static constexpr std::size_t slab_order = 21;
  static constexpr std::size_t slab_size = std::size_t{1} << slab_order;
  static constexpr std::size_t most_cached = std::size_t{16} << 20U;
  static_assert(slab_size == shared_file::huge_page, "a slab's offset must be a multiple of its size");

  // These need the lock.
  std::uint64_t split_off(std::size_t order, std::unique_lock<std::mutex>& lock);
  void trim();

  node_memory& memory_;
  memory_budget& budget_;
  std::mutex mutex_;
  std::map<std::uint64_t, std::shared_ptr<const mapping>> slabs_;

  // Offsets in the file, by the logarithm of their size.
  std::array<std::vector<std::uint64_t>, slab_order> cached_;
  std::array<std::set<std::uint64_t>, slab_order> free_;  ///< Those of a page or more read as zeros.

  std::size_t cached_bytes_ = 0;  ///< A block counts as the pages that it keeps from being freed.
  bool is_in_use_ = false;
};

}  // namespace ferry::detail
