#pragma once

#include "device/cpu/memory_budget.hpp"
#include "device/cpu/node_memory.hpp"
#include "device/cpu/record_pool.hpp"
#include "device/cpu/slab_pool.hpp"
#include "device/local_device.hpp"

#include <atomic>
#include <mutex>
#include <unordered_map>
#include <vector>

namespace ferry::detail {

/// The CPU's memory. It is shared within a node, so `retire` and `pin` also take the blocks of other processes.
///
/// A large block is a segment of its own, which goes back to the system when freed. Small ones share slabs.
/// A block is aligned to 64 bytes, and to its size up to a page. Its first 8 bytes turn to zero when it is freed, until
/// the memory is used again.
class cpu_device final : public local_device {
 public:
  explicit cpu_device(shared_file& file) : memory_(file), budget_(file) {}

  /// Allocating or freeing such a block takes system calls, and time in proportion to its size.
  static constexpr bool is_large(std::size_t size) noexcept { return size > largest_small_block; }

  block_id allocate(std::size_t size, std::size_t /*alignment*/) override { return make_block(size, size, false); }
  void retire(block_id block) override { memory_.retire(block); }
  /// Ignores a block that is not one of this process's.
  void release(block_id block) override;
  pinned_region pin(block_id block) override;

  /// A block that takes memory only where it is touched. The node must have room for `reserved` bytes.
  block_id allocate_sparse(std::size_t size, std::size_t reserved) { return make_block(size, reserved, true); }

  /// Throws `ferry::error` unless the machine has that much left. `purpose` is as in "a buffer".
  void require_room(std::size_t size, const char* purpose) {
    budget_.reserve(size, purpose);
    budget_.give_back(size);
  }

  /// Frees the memory of a block whose owner has died.
  void discard_orphan(block_id block) { memory_.discard_orphan(block); }

  /// The blocks of the whole node.
  [[nodiscard]] node_memory& node() noexcept { return memory_; }

  /// Frees what was still in use when it was released, and what is cached in vain. Call it a few times a second.
  void trim_if_due();

 private:
  static constexpr std::size_t largest_small_block = std::size_t{512} << 10U;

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

  node_memory memory_;
  memory_budget budget_;
  record_pool records_{memory_.file(), budget_};
  slab_pool slabs_{memory_, budget_};
  std::atomic<std::size_t> staggered_blocks_{0};
  std::mutex mutex_;
  std::uint32_t last_generation_ = 0;
  std::unordered_map<std::uint64_t, owned_block> live_;
  std::vector<owned_block> released_;
  std::size_t scans_skipped_ = 0;
};

}  // namespace ferry::detail
