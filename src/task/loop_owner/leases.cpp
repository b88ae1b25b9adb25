// How arrays pass between a graph's loops and its tasks.
#include "task/loop_owner/loop_queue.hpp"

#include "base/bits.hpp"
#include "base/text.hpp"

#include <algorithm>

namespace ferry::detail {

void loop_queue::open_lease(const shared_array& array) {
  if (std::exchange(array->has_open_lease, true)) return;
  step& lease = tasks_.draft_lease(array->record);
  array->leases.push_back({&lease, std::exchange(array->changed, {})});
  ++lease_count_;
  sink_.note_lease(lease.serial);
  tasks_.submit(lease);
}

bool loop_queue::try_to_begin(loop_array& array) {
  if (array.is_in_use) return true;
  array.is_in_use = array.try_to_begin(machine_, stream_.lost_spaces());
  has_poison_ = has_poison_ || !array.poison.empty();
  return array.is_in_use;
}

void loop_queue::on_granted(const step& lease) {
  for (loop_array::lease& each : arrays_.at(lease.uses.front().array->id)->leases) {
    if (each.planned == &lease) each.is_granted = true;
  }
}

/// Loops and tasks keep separate accounts of a device's memory. If it may not hold both, they take turns with all of
/// it.
void loop_queue::lease_for(loop_operation& loop) {
  for (const shared_array& each : loop.site->arrays) open_lease(each);
  loops_may_fill_devices_ = true;
  if (!tasks_may_fill_devices_ || !sink_.is_short_of_device_memory()) return;
  tasks_may_fill_devices_ = false;
  for (auto& [id, record] : tasks_.arrays()) {
    if (record.is_dropped) continue;
    open_lease(loop.more().also_awaited.emplace_back(array_for(record)));
  }
}

step* loop_queue::end_lease(const shared_array& array, bool frees_blocks, bool discards) {
  if (!std::exchange(array->has_open_lease, false)) return nullptr;
  loop_operation& end = waiting_.emplace_back();
  end.kind = loop_operation::sort::end_of_lease;
  end.more().leased = array;
  end.more().frees_blocks = frees_blocks;
  end.more().discards = discards;
  return array->leases.back().planned;
}

void loop_queue::make_way_for(step& user) {
  const bool is_task = user.kind == step_kind::task;
  tasks_may_fill_devices_ = tasks_may_fill_devices_ || is_task;
  if (arrays_.empty()) return;
  if (is_task && loops_may_fill_devices_ && sink_.is_short_of_device_memory()) {
    loops_may_fill_devices_ = false;
    for (const auto& [id, array] : arrays_) {
      if (array->record.is_dropped) continue;
      open_lease(array);
      append_pruning(freeing_, end_lease(array, true, false)->ref());
    }
  }
  if (is_task) {
    prune(freeing_);
    for (const step_ref& lease : freeing_) step_table::order(lease, user);
  }

  for (const use& used : user.uses) {
    const auto known = arrays_.find(used.array->id);
    if (known == arrays_.end() || used.where.empty()) continue;
    end_lease(known->second, false, false);
    if (!used.writes) continue;
    ++known->second->version;
    known->second->changed = hull_of(known->second->changed, used.where);
  }
}

void loop_queue::drop(const array_record& record) {
  const auto known = arrays_.find(record.id);
  if (known == arrays_.end()) return;
  sites_.drop(*known->second);
  end_lease(known->second, false, true);
}

/// A later loop may count on the room, so the blocks are freed in turn with the operations.
void loop_queue::issue_end_of_lease(loop_operation& end) {
  loop_operation::details& about = end.more();
  loop_array& array = *about.leased;
  array.leases.front().is_ending = true;
  array.is_in_use = false;
  if (about.discards && array.present) {
    distribution unwanted = *array.present;
    std::ranges::fill(unwanted.valid, index_set());
    array.present = std::make_shared<distribution>(std::move(unwanted));
  }
  bound_plan planned = plans_.plan_return(about.leased, about.frees_blocks || about.discards, about.by_node);
  if (!planned.plan) return;
  end.plan = std::move(planned.plan);
  about.arrays = std::move(planned.arrays);
  send(end);
}

void loop_queue::finish_lease(loop_operation& end) {
  loop_array& array = *end.more().leased;
  if (!end.more().discards) array.write_directory(end.more().by_node);
  tasks_.end_lease(*array.leases.front().planned);
  array.leases.pop_front();
  --lease_count_;
  has_ended_lease_ = true;
}

/// It may have blocks if it had no lease when it was dropped.
void loop_queue::forget(const array_record& unused) {
  const auto known = arrays_.extract(unused.id);
  if (known.empty() || !known.mapped()->present) return;
  const std::vector<block_layout>& blocks = known.mapped()->present->blocks;
  for (int space = 0; index(space) < blocks.size(); ++space) {
    if (blocks[index(space)].is_allocated) stream_.free_block(unused.id, space);
  }
}

/// Even a use of other elements may take a copy of the borrowed ones, which would go stale.
void loop_queue::check_not_borrowed(const array_record& record) const {
  const auto known = arrays_.find(record.id);
  if (known == arrays_.end() || known->second->loans == 0) return;
  throw make_error(
      record.name,
      " is still borrowed, so no loop or task can use it. End the scope of what graph.borrow has returned");
}

}  // namespace ferry::detail
