#pragma once

#include "device/cpu/node_memory.hpp"

#include <array>
#include <atomic>
#include <mutex>
#include <unordered_map>
#include <vector>

namespace ferry::detail {

/// Shared memory is not refused when it runs out: the kernel kills some process instead. So ask first.
/// Throws `ferry::error` if the node lacks it. `purpose` is as in "a buffer".
void require_memory(std::size_t size, const char* purpose);

/// Allocates this process's buffers in the node's shared memory. Thread-safe.
///
/// A large block is a segment of its own, which goes back to the system when freed. Small ones are cut from slabs, in
/// powers of two, and reused. A block is aligned to 64 bytes, and to its size up to a page.
class block_allocator {
 public:
  static constexpr std::size_t largest_small_block = std::size_t{512} << 10U;

  explicit block_allocator(node_memory& memory) : memory_(memory) {}

  /// Allocating or freeing such a block takes system calls, and time in proportion to its size.
  static constexpr bool is_large(std::size_t size) noexcept { return size > largest_small_block; }

  /// Zeroed. Throws `ferry::error` if the node lacks the memory.
  /// A large sparse block takes memory only where it is touched, and is never refused.
  block_id allocate(std::size_t size, bool is_sparse = false);

  /// Frees the block once nobody has it pinned. Ignores a block that is not one of this process's.
  void release(block_id block);

  /// Frees the released blocks that were still pinned before.
  void sweep();

 private:
  static constexpr std::size_t smallest_block = 64;
  static constexpr std::size_t page = 4096;
  static constexpr std::size_t slab_size = std::size_t{8} << 20U;

  struct space {
    std::uint64_t segment_offset = 0;
    std::shared_ptr<const mapping> segment;
    std::size_t offset = 0;
  };

  struct owned_block {
    std::uint64_t record_offset;
    block_record* record;
    space where;
  };

  space new_segment(std::size_t size);
  space take_large_space(std::size_t size, bool is_sparse);
  std::size_t next_stagger() noexcept;
  space take_small_space(std::size_t size);
  std::uint64_t take_record();
  void reclaim(owned_block block);

  node_memory& memory_;
  std::atomic<std::size_t> staggered_blocks_{0};
  std::mutex mutex_;
  std::unordered_map<std::uint64_t, owned_block> live_;
  std::vector<owned_block> released_;
  std::vector<std::uint64_t> free_records_;
  std::array<std::vector<space>, 64> free_spaces_;  ///< By the logarithm of their size.
  space slab_;                                      ///< Its `offset` is where the unused part starts.
};

}  // namespace ferry::detail
