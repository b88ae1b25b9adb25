#include "device/cpu/node_memory.hpp"

#include <algorithm>
#include <cstring>

namespace ferry::detail {

block_record& node_memory::place_of_record(std::uint64_t offset) {
  const std::uint64_t table = offset - offset % shared_file::granule;
  const std::lock_guard lock(mutex_);
  mapping& records = record_tables_[table];
  if (records.data() == nullptr) records = file_.map(table, shared_file::granule);
  return records.as<block_record>()[(offset - table) / sizeof(block_record)];
}

block_record* node_memory::record_at(std::uint64_t offset) {
  if (offset % sizeof(block_record) != 0 || !file_.contains(offset, sizeof(block_record))) return nullptr;
  block_record& record = place_of_record(offset);
  return record.mark == block_record::mark_for(offset) ? &record : nullptr;
}

block_record& node_memory::make_record_at(std::uint64_t offset) {
  block_record& record = place_of_record(offset);
  record.mark = block_record::mark_for(offset);
  return record;
}

pinned_record node_memory::pin_record(block_id block) {
  block_record* record = record_at(block.record);
  return pinned_record(record != nullptr && record->try_pin(block.generation) ? record : nullptr);
}

pinned_block node_memory::pin(block_id block) {
  pinned_block pinned{pin_record(block)};
  if (pinned) pinned.segment = map_segment(pinned.record->segment_offset, pinned.record->segment_size);
  return pinned;
}

void node_memory::retire(block_id block) {
  const pinned_record record = pin_record(block);
  if (!record) return;
  forget({block, record.get()});
  record->retire();
}

retired_block node_memory::set_aside(block_id block) {
  block_record* const record = record_at(block.record);
  if (record == nullptr || !record->try_pin(block.generation)) return {};
  record->retire();
  record->unpin();
  return {block, record};
}

block_id node_memory::renew(const retired_block& block, std::size_t size) {
  block_record& record = *block.record;
  std::memset(map_segment(record.segment_offset, record.segment_size)->data() + record.offset_in_segment, 0, size);
  const block_id renewed{block.name.record, block_record::generation_after(block.name.generation)};
  record.revive(renewed.generation);
  return renewed;
}

void node_memory::forget(const retired_block& block) {
  if (block.record->has_own_segment()) forget_segment(block.record->segment_offset);
}

void node_memory::discard_orphan(block_id block) {
  const block_record* record = record_at(block.record);
  if (record == nullptr || record->generation() != block.generation) return;
  if (record->has_own_segment()) return file_.discard(record->segment_offset, record->segment_size);
  file_.discard(record->segment_offset + record->offset_in_segment, record->size);
}

std::shared_ptr<const mapping> node_memory::map_segment(std::uint64_t offset, std::size_t size) {
  constexpr std::size_t idle_segments_kept = 1024;
  const std::lock_guard lock(mutex_);
  if (const auto found = segments_.find(offset); found != segments_.end()) {
    if (found->second->size() == size) return found->second;
    segments_.erase(found);  // It is of an earlier segment at that offset.
  }
  // Nobody tells this process when a block that it once copied from is freed.
  if (segments_.size() >= segments_before_pruning_) {
    std::erase_if(segments_, [](const auto& entry) { return entry.second.use_count() == 1; });
    segments_before_pruning_ = segments_.size() + std::max(idle_segments_kept, segments_.size() / 8);
  }
  return segments_.emplace(offset, std::make_shared<const mapping>(file_.map(offset, size))).first->second;
}

block_space node_memory::adopt_segment(std::uint64_t offset, std::size_t size) {
  try {
    return {offset, map_segment(offset, size), 0};
  } catch (...) {
    file_.release(offset, size);
    throw;
  }
}

void node_memory::free_segment(std::uint64_t offset, std::size_t size) {
  forget_segment(offset);
  file_.release(offset, size);
}

void node_memory::forget_segment(std::uint64_t offset) {
  decltype(segments_)::node_type unmapped_after_unlocking;
  const std::lock_guard lock(mutex_);
  unmapped_after_unlocking = segments_.extract(offset);
}

}  // namespace ferry::detail
