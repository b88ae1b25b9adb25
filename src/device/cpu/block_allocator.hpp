#pragma once

#include "device/cpu/memory_budget.hpp"
#include "device/cpu/node_memory.hpp"
#include "device/cpu/record_pool.hpp"
#include "device/cpu/slab_pool.hpp"

#include <atomic>
#include <mutex>
#include <unordered_map>
#include <vector>

namespace ferry::detail {

/// Allocates this process's buffers in the node's shared memory. Thread-safe.
///
/// A large block is a segment of its own, which goes back to the system when freed. Small ones share slabs.
/// A block is aligned to 64 bytes, and to its size up to a page. Its first 8 bytes turn to zero when it is freed, until
/// the memory is used again.
class block_allocator {
 public:
  static constexpr std::size_t largest_small_block = std::size_t{512} << 10U;

  block_allocator(node_memory& memory, memory_budget& budget)
      : memory_(memory), budget_(budget), records_(memory.file(), budget), slabs_(memory, budget) {}

  /// Allocating or freeing such a block takes system calls, and time in proportion to its size.
  static constexpr bool is_large(std::size_t size) noexcept { return size > largest_small_block; }

  /// Zeroed. Throws `ferry::error` if the node lacks the memory.
  block_id allocate(std::size_t size);

  /// The same for a block that takes memory only where it is touched. The node must have room for `reserved` bytes.
  block_id allocate_sparse(std::size_t size, std::size_t reserved);

  /// Frees the block once nobody has it pinned. Ignores a block that is not one of this process's.
  void release(block_id block);

  /// Frees the released blocks that were still pinned before, and what has been cached in vain since the last call.
  void sweep();

 private:
  struct owned_block {
    std::uint64_t record_offset = 0;
    block_record* record = nullptr;
    block_space where{};
    std::size_t reserved = 0;
  };

  block_id make_block(std::size_t size, std::size_t reserved, bool is_sparse);
  block_space take_large_space(std::size_t size, bool is_sparse);
  std::size_t next_stagger() noexcept;
  void reclaim_unpinned(bool only_if_due);
  void reclaim(const owned_block& block);

  node_memory& memory_;
  memory_budget& budget_;
  record_pool records_;
  slab_pool slabs_;
  std::atomic<std::size_t> staggered_blocks_{0};
  std::mutex mutex_;
  std::uint32_t last_generation_ = 0;
  std::unordered_map<std::uint64_t, owned_block> live_;
  std::vector<owned_block> released_;
  std::size_t scans_skipped_ = 0;
};

}  // namespace ferry::detail
