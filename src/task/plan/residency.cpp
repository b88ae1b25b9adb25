#include "task/plan/residency.hpp"

#include "device/memory_pool.hpp"

namespace ferry::detail {
namespace {

using block_handles = std::vector<block_list::iterator>;

std::size_t footprint_of_box(const array_record& array, const box& where) noexcept {
  return where.empty() ? 0 : memory_pool::capacity_for(array.bytes_of(where));
}

region_map<block_handles>& blocks_of(array_record& array, int space) {
  return array.blocks.try_emplace(space, array.whole).first->second;
}

}  // namespace

std::size_t residency::footprint_of(const step& task) noexcept {
  std::size_t total = 0;
  for (const use& used : task.uses) total += footprint_of_box(*used.array, used.where);
  return total;
}

void residency::find_room(step& task, int space, double now) {
  // Blocks that are larger than its slices can crowd out the rest of a task.
  if (claim_blocks(task, space, false) > machine_.space(space).capacity) {
    for (const use& used : task.uses) {
      if (used.at.block != nullptr) used.at.block->claimed_by = 0;
    }
    claim_blocks(task, space, true);
  }
  for (const use& used : task.uses) {
    if (used.at.block == nullptr && !used.where.empty()) allocate(task, used, space, now);
  }
}

/// Gives each use the block that it has already, if any. Returns the bytes that the task would then take.
std::size_t residency::claim_blocks(step& task, int space, bool only_exact) {
  block_list& blocks = devices_[space].blocks;
  std::size_t total = 0;
  for (use& used : task.uses) {
    const std::optional<block_list::iterator> found = find_block(used, space, only_exact);
    used.at = {space, found ? &**found : nullptr};
    if (!found) {
      total += footprint_of_box(*used.array, used.where);
    } else if (std::exchange((*found)->claimed_by, task.serial) != task.serial) {
      total += (*found)->footprint;
      blocks.splice(blocks.end(), blocks, *found);
    }
  }
  return total;
}

/// The largest, so that a tile is written where it will be read with its halo.
std::optional<block_list::iterator> residency::find_block(const use& used, int space, bool only_exact) {
  std::optional<block_list::iterator> best;
  if (used.where.empty()) return best;
  const box first_element = used.where.element_at(0);
  blocks_of(*used.array, space).look(first_element, [&](const block_handles& covering, const box& /*where*/) {
    for (const auto block : covering) {
      const bool suits = only_exact ? block->bounds == used.where : block->bounds.contains(used.where);
      if (suits && (!best || block->bounds.size() > (*best)->bounds.size())) best = block;
    }
  });
  return best;
}

/// While there is plenty of room, the rows of a small array share one block, which spares the copies between blocks.
box residency::bounds_for(const step& task, const use& used, int space) {
  const array_record& array = *used.array;
  const std::size_t capacity = machine_.space(space).capacity;
  const std::size_t whole = footprint_of_box(array, array.whole);
  const bool has_plenty = whole <= capacity / 8 && devices_[space].bytes_used + whole + footprint_of(task) <= capacity;
  return has_plenty && used.where.is_contiguous_in(array.whole) ? array.whole : used.where;
}

void residency::allocate(step& task, const use& used, int space, double now) {
  device_state& device = devices_[space];
  const box bounds = bounds_for(task, used, space);
  const std::size_t footprint = footprint_of_box(*used.array, bounds);
  for (auto next = device.blocks.begin(); device.bytes_used + footprint > machine_.space(space).capacity;) {
    const auto oldest = next++;
    if (oldest->claimed_by == task.serial) continue;
    data_.evacuate(*oldest, task.serial, now);
    free(oldest);
  }

  step& allocation = steps_.make(step_kind::allocate);
  const auto block =
      device.blocks.insert(device.blocks.end(), {used.array, bounds, space, footprint, allocation.serial});
  block->allocation = allocation.ref();
  block->claimed_by = task.serial;
  device.bytes_used += footprint;
  region_map<block_handles>& covering = blocks_of(*used.array, space);
  covering.compact_if_due([](block_handles& /*already simple*/) {});
  covering.visit(bounds, [block](block_handles& blocks, const box& /*where*/) { blocks.push_back(block); });
  issue_change(allocation, *block);

  for (use& other : task.uses) {
    const bool fits = other.array == block->array && !other.where.empty() && bounds.contains(other.where);
    if (fits && other.at.block == nullptr) other.at.block = &*block;
  }
}

void residency::issue_change(step& change, device_block& block) {
  step_table::add_use(change, {block.array, block.bounds, false, false, {block.space, &block}});
  step_table::order(std::exchange(devices_[block.space].last_change, change.ref()), change);
  steps_.issue(change, machine_.space(block.space).processes.front());
}

void residency::free(block_list::iterator block) {
  step& change = steps_.make(step_kind::free);
  for (const step_ref& user : block->users) step_table::order(user, change);
  issue_change(change, *block);
  remove(block);
}

void residency::remove(block_list::iterator block) {
  blocks_of(*block->array, block->space).visit(block->bounds, [block](block_handles& blocks, const box& /*where*/) {
    std::erase(blocks, block);
  });
  device_state& device = devices_[block->space];
  device.bytes_used -= block->footprint;
  device.blocks.erase(block);
}

std::vector<block_list::iterator> residency::all_blocks_of(array_record& array) {
  std::map<std::uint64_t, block_list::iterator> by_id;
  for (auto& [space, covering] : array.blocks) {
    covering.visit(array.whole, [&by_id](const block_handles& blocks, const box& /*where*/) {
      for (const auto block : blocks) by_id.emplace(block->id, block);
    });
  }
  block_handles all;
  for (const auto& [id, block] : by_id) all.push_back(block);
  return all;
}

void residency::drop(array_record& array) {
  for (const auto block : all_blocks_of(array)) free(block);
  array.blocks.clear();
}

void residency::evict(array_record& array, step& waiting, double now) {
  for (const auto block : all_blocks_of(array)) {
    const device_state& device = devices_[block->space];
    data_.evacuate(*block, waiting.serial, now);
    free(block);
    step_table::order(device.last_change, waiting);
  }
}

void residency::undo(const step& failed_allocation) {
  const use& made = failed_allocation.uses.front();
  block_list& blocks = devices_[made.at.space].blocks;
  const auto block = std::ranges::find(blocks, failed_allocation.serial, &device_block::id);
  if (block == blocks.end()) return;
  const auto is_in_it = [block](const replica& each) { return each.at.block == &*block; };
  coherence::lose(*made.array, made.where, failed_allocation.error, is_in_it);
  remove(block);
}

void residency::lose(int space) {
  block_list& blocks = devices_[space].blocks;
  while (!blocks.empty()) remove(blocks.begin());
}

}  // namespace ferry::detail
