#include "device/cpu/slab_pool.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <utility>

namespace ferry::detail {
namespace {

std::size_t order_for(std::size_t size) noexcept {
  constexpr std::size_t smallest_block = 64;
  return index(std::countr_zero(std::bit_ceil(std::max(size, smallest_block))));
}

constexpr std::size_t size_of_order(std::size_t order) noexcept { return std::size_t{1} << order; }

}  // namespace

block_space slab_pool::take(std::size_t size, bool is_sparse) {
  const std::size_t order = order_for(size);
  const bool has_whole_pages = size_of_order(order) >= page;
  const bool stays_untouched = is_sparse && has_whole_pages;

  std::unique_lock lock(mutex_);
  is_in_use_ = true;
  std::uint64_t offset = 0;
  if (cached_[order].empty() || stays_untouched) {
    offset = split_off(order, lock);
  } else {
    offset = take_last(cached_[order]);
    cached_bytes_ -= std::max(size_of_order(order), page);
  }
  const std::uint64_t slab = offset - offset % slab_size;
  block_space taken{slab, slabs_.at(slab), offset - slab};
  lock.unlock();
  if (!stays_untouched) std::memset(taken.data(), 0, size);
  return taken;
}

std::uint64_t slab_pool::split_off(std::size_t order, std::unique_lock<std::mutex>& lock) {
  std::size_t found = order;
  while (found < slab_order && free_[found].empty()) ++found;
  std::uint64_t offset = 0;
  if (found < slab_order) {
    offset = free_[found].extract(free_[found].begin()).value();
  } else {
    lock.unlock();
    offset = budget_.extend_file(slab_size);
    block_space slab = memory_.adopt_segment(offset, slab_size);
    lock.lock();
    slabs_.emplace(offset, std::move(slab.segment));
  }
  while (found != order) {
    --found;
    free_[found].insert(offset + size_of_order(found));
  }
  return offset;
}

void slab_pool::give_back(const block_space& freed, std::size_t size) {
  std::atomic_ref(*reinterpret_cast<std::uint64_t*>(freed.data())).store(0, std::memory_order_relaxed);
  const std::size_t order = order_for(size);
  const std::lock_guard lock(mutex_);
  cached_[order].push_back(freed.segment_offset + freed.offset);
  cached_bytes_ += std::max(size_of_order(order), page);
  if (cached_bytes_ > most_cached) trim();
}

void slab_pool::trim_if_idle() {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(is_in_use_, false) && cached_bytes_ != 0) trim();
}

/// From the smallest blocks up, so that each range is discarded once, when it can be joined no further.
void slab_pool::trim() {
  std::vector<std::uint64_t> joined;
  for (std::size_t order = 0; order < slab_order; ++order) {
    const std::size_t size = size_of_order(order);
    std::vector<std::uint64_t> freed = std::exchange(cached_[order], {});
    freed.insert(freed.end(), joined.begin(), joined.end());
    joined.clear();
    for (const std::uint64_t offset : freed) {
      if (free_[order].erase(offset ^ size) != 0) {
        joined.push_back(offset & ~size);
      } else {
        free_[order].insert(offset);
      }
    }
    for (const std::uint64_t offset : freed) {
      if (size >= page && free_[order].contains(offset)) memory_.file().discard(offset, size);
    }
  }
  for (const std::uint64_t slab : joined) {
    slabs_.erase(slab);
    memory_.free_segment(slab, slab_size);
  }
  cached_bytes_ = 0;
}

}  // namespace ferry::detail
