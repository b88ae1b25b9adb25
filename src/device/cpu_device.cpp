#include "device/cpu_device.hpp"

#include <algorithm>
#include <iterator>

namespace ferry::detail {

block_id cpu_device::make_block(std::size_t size, std::size_t reserved, bool is_sparse) {
  reclaim_unpinned(true);
  owned_block made{.reserved = std::max(reserved, sizeof(block_record))};
  budget_.reserve(made.reserved, is_sparse ? "a share" : "a buffer");
  try {
    made.record_offset = records_.take();
    made.record = &memory_.make_record_at(made.record_offset);
    made.where = is_large(size) ? take_large_space(size, is_sparse) : slabs_.take(size, is_sparse);
  } catch (...) {
    if (made.record_offset != 0) records_.give_back(made.record_offset);
    budget_.give_back(made.reserved);
    throw;
  }
  made.record->segment_offset = made.where.segment_offset;
  made.record->segment_size = made.where.segment->size();
  made.record->offset_in_segment = made.where.offset;
  made.record->size = size;

  const std::lock_guard lock(mutex_);
  last_generation_ = block_record::generation_after(last_generation_);
  const block_id name{made.record_offset, last_generation_};
  made.record->revive(name.generation);
  live_.emplace(name.record, std::move(made));
  return name;
}

block_space cpu_device::take_large_space(std::size_t size, bool is_sparse) {
  const std::size_t stagger = is_sparse || size < shared_file::huge_page ? 0 : next_stagger();
  const std::size_t segment_size = round_up(stagger + size, shared_file::granule);
  block_space fresh = memory_.adopt_segment(budget_.extend_file(segment_size), segment_size);
  fresh.offset = stagger;
  try {
    if (!is_sparse) memory_.file().commit(fresh.segment_offset, *fresh.segment);
  } catch (...) {
    memory_.free_segment(fresh.segment_offset, segment_size);
    throw;
  }
  return fresh;
}

/// Blocks that start alike in huge pages agree in their low address bits. An Intel core then holds a load from one back
/// behind a store to the other, and a stencil runs at 0.4 of its speed. With steps of three pages, no two blocks are a
/// power of two apart, as the rows of a grid often are.
std::size_t cpu_device::next_stagger() noexcept {
  constexpr std::size_t steps = 16;
  return staggered_blocks_++ % steps * 3 * slab_pool::page;
}

void cpu_device::release(block_id block) {
  std::unique_lock lock(mutex_);
  const auto found = live_.find(block.record);
  if (found == live_.end() || found->second.record->generation() != block.generation) return;
  const owned_block freed = std::move(live_.extract(found).mapped());
  freed.record->retire();
  // Each renewal has taken a generation, which the record's next block must not get. They wrap around.
  if (static_cast<std::int32_t>(block.generation - last_generation_) > 0) last_generation_ = block.generation;
  const bool is_pinned = freed.record->is_pinned();
  if (is_pinned) released_.push_back(freed);
  lock.unlock();

  budget_.give_back(freed.reserved);  // Now, since a process that has died never unpins it.
  if (!is_pinned) reclaim(freed);
  reclaim_unpinned(true);
}

void cpu_device::trim_if_due() {
  reclaim_unpinned(false);
  slabs_.trim_if_idle();
}

/// A scan is due after calls in proportion to its length.
void cpu_device::reclaim_unpinned(bool only_if_due) {
  constexpr std::size_t blocks_per_call = 16;
  std::vector<owned_block> unpinned;
  {
    const std::lock_guard lock(mutex_);
    if (only_if_due && ++scans_skipped_ * blocks_per_call < released_.size()) return;
    scans_skipped_ = 0;
    const auto first_unpinned = std::partition(released_.begin(), released_.end(),
                                               [](const owned_block& block) { return block.record->is_pinned(); });
    std::move(first_unpinned, released_.end(), std::back_inserter(unpinned));
    released_.erase(first_unpinned, released_.end());
  }
  for (const owned_block& block : unpinned) reclaim(block);
}

void cpu_device::reclaim(const owned_block& block) {
  const std::size_t size = block.record->size;
  block.record->erase();
  if (is_large(size)) {
    memory_.free_segment(block.where.segment_offset, block.where.segment->size());
  } else {
    slabs_.give_back(block.where, size);
  }
  records_.give_back(block.record_offset);
}

pinned_region cpu_device::pin(block_id block) {
  pinned_block pinned = memory_.pin(block);
  if (!pinned) return {};
  const std::span<std::byte> bytes = pinned.bytes();
  return {bytes, nullptr, std::move(pinned)};
}

}  // namespace ferry::detail
