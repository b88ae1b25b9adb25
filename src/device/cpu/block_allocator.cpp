#include "device/cpu/block_allocator.hpp"

#include "base/machine.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <thread>

namespace ferry::detail {

void require_memory(std::size_t size, const char* purpose) {
  std::size_t available = available_memory();
  if (size <= available) return;
  // Another process may be freeing a buffer that was dropped a moment ago.
  for (std::size_t before = 0; size > available && size <= total_memory() && available > before;) {
    std::this_thread::sleep_for(200ms);
    before = std::exchange(available, available_memory());
  }
  if (size <= available) return;
  throw make_error("cannot allocate ", purpose, " of ", describe_bytes(size), " on ", host_name(), ", which has ",
                   describe_bytes(available),
                   " free. Free other buffers or arrays, or spread the data over more nodes");
}

block_id block_allocator::allocate(std::size_t size, bool is_sparse) {
  sweep();
  space where = is_large(size) ? take_large_space(size, is_sparse) : take_small_space(size);

  const std::lock_guard lock(mutex_);
  const std::uint64_t record_offset = take_record();
  block_record& record = memory_.make_record_at(record_offset);
  record.segment_offset = where.segment_offset;
  record.segment_size = where.segment->size();
  record.offset_in_segment = where.offset;
  record.size = size;
  record.revive();
  live_.emplace(record_offset, owned_block{record_offset, &record, std::move(where)});
  return {record_offset, record.generation()};
}

block_allocator::space block_allocator::new_segment(std::size_t size) {
  size = round_up(size, shared_file::granule);
  const std::uint64_t offset = memory_.file().extend(size);
  return {offset, memory_.map_segment(offset, size), 0};
}

block_allocator::space block_allocator::take_large_space(std::size_t size, bool is_sparse) {
  if (is_sparse) return new_segment(size);
  require_memory(size, "a buffer");
  const std::size_t stagger = size < shared_file::huge_page ? 0 : next_stagger();
  space fresh = new_segment(stagger + size);
  memory_.file().commit(fresh.segment_offset, *fresh.segment);
  fresh.offset = stagger;
  return fresh;
}

/// Blocks that start alike in huge pages agree in their low address bits. An Intel core then holds a load from one back
/// behind a store to the other, and a stencil runs at 0.4 of its speed. With steps of three pages, no two blocks are a
/// power of two apart, as the rows of a grid often are.
std::size_t block_allocator::next_stagger() noexcept {
  constexpr std::size_t steps = 16;
  return staggered_blocks_++ % steps * 3 * page;
}

block_allocator::space block_allocator::take_small_space(std::size_t size) {
  const std::size_t rounded = std::bit_ceil(std::max(size, smallest_block));
  const std::lock_guard lock(mutex_);
  std::vector<space>& reusable = free_spaces_[index(std::countr_zero(rounded))];
  space taken;
  if (!reusable.empty()) {
    taken = std::move(reusable.back());
    reusable.pop_back();
  } else {
    slab_.offset = round_up(slab_.offset, std::min(rounded, page));
    if (!slab_.segment || slab_.offset + rounded > slab_size) {
      require_memory(slab_size, "a buffer");
      slab_ = new_segment(slab_size);
    }
    taken = slab_;
    slab_.offset += rounded;
  }
  std::memset(taken.segment->data() + taken.offset, 0, size);
  return taken;
}

std::uint64_t block_allocator::take_record() {
  if (free_records_.empty()) {
    const std::uint64_t table = memory_.file().extend(shared_file::granule);
    for (std::size_t end = shared_file::granule; end != 0; end -= sizeof(block_record)) {
      free_records_.push_back(table + end - sizeof(block_record));
    }
  }
  const std::uint64_t offset = free_records_.back();
  free_records_.pop_back();
  return offset;
}

void block_allocator::release(block_id block) {
  {
    const std::lock_guard lock(mutex_);
    const auto found = live_.find(block.record);
    if (found == live_.end() || found->second.record->generation() != block.generation) return;
    found->second.record->retire(block.generation);
    released_.push_back(std::move(found->second));
    live_.erase(found);
  }
  sweep();
}

void block_allocator::sweep() {
  std::vector<owned_block> unpinned;
  {
    const std::lock_guard lock(mutex_);
    const auto first_unpinned = std::partition(released_.begin(), released_.end(),
                                               [](const owned_block& block) { return block.record->is_pinned(); });
    std::move(first_unpinned, released_.end(), std::back_inserter(unpinned));
    released_.erase(first_unpinned, released_.end());
  }
  for (owned_block& block : unpinned) reclaim(std::move(block));
}

void block_allocator::reclaim(owned_block block) {
  const std::size_t size = block.record->size;
  if (is_large(size)) {
    memory_.file().discard(block.where.segment_offset, block.where.segment->size());
    memory_.forget_segment(block.where.segment_offset);
  }
  const std::lock_guard lock(mutex_);
  free_records_.push_back(block.record_offset);
  if (is_large(size)) return;
  const std::size_t rounded = std::bit_ceil(std::max(size, smallest_block));
  free_spaces_[index(std::countr_zero(rounded))].push_back(std::move(block.where));
}

}  // namespace ferry::detail
