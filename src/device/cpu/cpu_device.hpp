#pragma once

#include "base/work_queue.hpp"
#include "device/cpu/block_allocator.hpp"
#include "device/cpu/node_memory.hpp"
#include "device/local_device.hpp"

#include <cstring>

namespace ferry::detail {

/// The CPU's memory. It is shared within a node, so `retire` and `pin` also take the blocks of other processes.
class cpu_device final : public local_device {
 public:
  explicit cpu_device(shared_file& file) : memory_(file), budget_(file), allocator_(memory_, budget_) {}

  /// A block is aligned well enough for any element that fits in it.
  block_id allocate(std::size_t size, std::size_t /*alignment*/) override { return allocator_.allocate(size); }
  block_id allocate_sparse(std::size_t size, std::size_t reserved) {
    return allocator_.allocate_sparse(size, reserved);
  }
  void retire(block_id block) override { memory_.retire(block); }
  void release(block_id block) override { allocator_.release(block); }

  pinned_region pin(block_id block) override {
    pinned_block pinned = memory_.pin(block);
    if (!pinned) return {};
    const std::span<std::byte> bytes = pinned.bytes();
    return {bytes, nullptr, std::move(pinned)};
  }

  void copy(const pinned_region& from, const pinned_region& to, copy_callback done) override {
    copier_.submit([source = from.bytes, destination = to.bytes, done = std::move(done)] {
      std::memmove(destination.data(), source.data(), source.size());
      done(nullptr);
    });
  }

  void stop() override { copier_.stop(); }

  /// Throws `ferry::error` unless the machine has that much left. `purpose` is as in "a buffer".
  void require_room(std::size_t size, const char* purpose) { budget_.require_room(size, purpose); }

  /// Frees what was still in use when it was released, and what is cached in vain. Call it a few times a second.
  void sweep() { allocator_.sweep(); }

  /// Frees the memory of a block whose owner has died.
  void discard_orphan(block_id block) { memory_.discard_orphan(block); }

 private:
  node_memory memory_;
  memory_budget budget_;
  block_allocator allocator_;
  work_queue copier_{"ferry-memcpy"};
};

}  // namespace ferry::detail
