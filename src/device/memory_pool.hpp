#pragma once

#include "base/work_queue.hpp"
#include "device/driver.hpp"

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <span>

namespace ferry::detail {

/// Keeps a device's freed blocks for reuse, since a driver's own allocation is slow and its freeing waits for the
/// device. It keeps an eighth of the device at most, and leaves the rest to the user's own allocations. After a second
/// in which nothing is taken, it keeps only a few blocks. Thread-safe. It must outlive its blocks.
class memory_pool {
 public:
  explicit memory_pool(device_driver& driver) : driver_(driver) {}
  ~memory_pool();

  /// What a block of that size takes of the device.
  static std::size_t capacity_for(std::size_t size) noexcept;

  /// Not zeroed. Null if the device is full. The block comes back, without a call to the driver, with its last owner.
  std::shared_ptr<std::byte> take(std::size_t size, std::size_t alignment);

  /// The same, but such a block is not used again: the pool's thread frees it.
  std::shared_ptr<std::byte> take_sparse(const sparse_layout& layout);

  /// Whether the bytes lie within one of its blocks.
  [[nodiscard]] bool contains(std::span<const std::byte> bytes) const;

 private:
  struct sparse_block {
    std::byte* memory;
    sparse_layout layout;
  };

  std::byte* take_unused(std::size_t& capacity);
  template <class Allocate>
  std::byte* take_new(std::size_t capacity, Allocate allocate);
  void give_back(std::byte* block, std::size_t capacity);
  void give_back(sparse_block block);

  // These two need `mutex_`.
  [[nodiscard]] bool must_shrink() const noexcept;
  void trim_if_needed();

  void trim_until_idle();
  void shrink_to(std::size_t unused_bytes);

  device_driver& driver_;
  std::mutex shrinking_;  ///< So that nobody finds the device full while another thread is freeing.
  mutable std::mutex mutex_;
  std::map<const std::byte*, std::size_t> capacities_;  ///< Of every block.
  std::multimap<std::size_t, std::byte*> unused_;
  std::size_t unused_bytes_ = 0;
  std::vector<sparse_block> unused_sparse_;
  std::size_t requests_ = 0;
  bool is_trimming_ = false;
  bool is_ending_ = false;
  std::condition_variable needs_trimming_;
  work_queue trimmer_{"ferry-pool-trim"};
};

}  // namespace ferry::detail
