#include "device/memory_pool.hpp"

#include "base/bits.hpp"
#include "base/time.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace ferry::detail {
namespace {

constexpr std::size_t kept_by_idle_pool = std::size_t{16} << 20U;

}  // namespace

memory_pool::~memory_pool() {
  {
    const std::lock_guard lock(mutex_);
    is_ending_ = true;
  }
  needs_trimming_.notify_one();
  trimmer_.stop();
  shrink_to(0);
}

/// Few sizes, so that blocks are found again: powers of two, then multiples of a GPU's large page.
std::size_t memory_pool::capacity_for(std::size_t size) noexcept {
  constexpr std::size_t smallest = 512;
  constexpr std::size_t large_page = std::size_t{2} << 20U;
  return size <= large_page ? std::bit_ceil(std::max(size, smallest)) : round_up(size, large_page);
}

template <class Allocate>
std::byte* memory_pool::take_new(std::size_t capacity, Allocate allocate) {
  std::byte* block = allocate();
  if (block == nullptr) {
    shrink_to(0);
    block = allocate();
  }
  const std::lock_guard lock(mutex_);
  if (block != nullptr) capacities_.emplace(block, capacity);
  return block;
}

std::shared_ptr<std::byte> memory_pool::take(std::size_t size, std::size_t alignment) {
  if (size > driver_.total_memory()) return nullptr;
  alignment = std::max(alignment, device_driver::alignment);
  std::size_t capacity = capacity_for(size + alignment - device_driver::alignment);
  std::byte* block = take_unused(capacity);
  if (block == nullptr) block = take_new(capacity, [&] { return driver_.allocate(capacity); });
  if (block == nullptr) return nullptr;
  const std::size_t padding = (0 - reinterpret_cast<std::uintptr_t>(block)) % alignment;
  return {block + padding, [this, block, capacity](std::byte* /*aligned*/) { give_back(block, capacity); }};
}

std::shared_ptr<std::byte> memory_pool::take_sparse(const sparse_layout& layout) {
  if (layout.backed_size() > driver_.total_memory()) return nullptr;
  std::byte* const block = take_new(layout.size, [&] { return driver_.allocate_sparse(layout); });
  if (block == nullptr) return nullptr;
  return {block, [this, layout](std::byte* memory) { give_back({memory, layout}); }};
}

/// It may be an eighth larger than asked for.
std::byte* memory_pool::take_unused(std::size_t& capacity) {
  const std::lock_guard lock(mutex_);
  ++requests_;
  const auto found = unused_.lower_bound(capacity);
  if (found == unused_.end() || found->first > capacity + capacity / 8) return nullptr;
  capacity = found->first;
  unused_bytes_ -= capacity;
  return unused_.extract(found).mapped();
}

void memory_pool::give_back(std::byte* block, std::size_t capacity) {
  const std::lock_guard lock(mutex_);
  unused_.emplace(capacity, block);
  unused_bytes_ += capacity;
  trim_if_needed();
}

void memory_pool::give_back(sparse_block block) {
  const std::lock_guard lock(mutex_);
  unused_sparse_.push_back(std::move(block));
  trim_if_needed();
}

bool memory_pool::must_shrink() const noexcept {
  return !unused_sparse_.empty() || unused_bytes_ > driver_.total_memory() / 8;
}

void memory_pool::trim_if_needed() {
  const bool is_urgent = must_shrink();
  if (is_urgent) needs_trimming_.notify_one();
  if ((is_urgent || unused_bytes_ > kept_by_idle_pool) && !std::exchange(is_trimming_, true)) {
    trimmer_.submit([this] { trim_until_idle(); });
  }
}

void memory_pool::trim_until_idle() {
  const std::size_t limit = driver_.total_memory() / 8;
  const std::size_t least = std::min(limit, kept_by_idle_pool);
  std::unique_lock lock(mutex_);
  while (!is_ending_ && (must_shrink() || unused_bytes_ > least)) {
    const std::size_t requests_before = requests_;
    const bool is_urgent = needs_trimming_.wait_for(lock, 1s, [&] { return is_ending_ || must_shrink(); });
    const bool is_idle = !is_urgent && requests_ == requests_before;
    lock.unlock();
    shrink_to(is_idle ? least : limit);
    lock.lock();
  }
  is_trimming_ = false;
}

void memory_pool::shrink_to(std::size_t unused_bytes) {
  const std::lock_guard one_at_a_time(shrinking_);
  std::unique_lock lock(mutex_);
  while (!unused_sparse_.empty()) {
    const sparse_block block = take_last(unused_sparse_);
    capacities_.erase(block.memory);
    lock.unlock();
    driver_.free_sparse(block.memory, block.layout);
    lock.lock();
  }
  while (unused_bytes_ > unused_bytes) {
    const auto largest = unused_.extract(std::prev(unused_.end()));
    unused_bytes_ -= largest.key();
    capacities_.erase(largest.mapped());
    lock.unlock();
    driver_.free(largest.mapped(), largest.key());
    lock.lock();
  }
}

bool memory_pool::contains(std::span<const std::byte> bytes) const {
  const std::lock_guard lock(mutex_);
  const auto next = capacities_.upper_bound(bytes.data());
  if (next == capacities_.begin()) return false;
  const auto& [block, capacity] = *std::prev(next);
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(bytes.data()) - reinterpret_cast<std::uintptr_t>(block);
  return offset < capacity && bytes.size() <= capacity - offset;
}

}  // namespace ferry::detail
