#include "memory/spare_buffers.hpp"

#include "runtime/sync/runtime_lock.hpp"

#include <algorithm>
#include <iterator>

namespace ferry::detail {

void spare_buffers::keep(const resource& dropped) {
  constexpr std::size_t most_spares = 64;
  constexpr std::size_t most_bytes = 2 * largest;
  runtime_lock.assert_held();
  const retired_block block = memory_.set_aside({dropped.slot, dropped.generation});
  if (block.record == nullptr) return;
  spares_.push_back({dropped, block, now()});
  bytes_ += block.size();
  while (spares_.size() > most_spares || bytes_ > most_bytes) give_up_oldest();
}

/// The newest is the likeliest to be in a cache.
std::optional<spare_buffers::spare> spare_buffers::take(target owner, std::size_t size) {
  runtime_lock.assert_held();
  const auto suits = [owner, size](const spare& each) {
    const std::size_t room = each.block.size();
    return each.name.owner == owner && size <= room && room - size <= room / 4 && !each.block.is_in_use();
  };
  const auto found = std::find_if(spares_.rbegin(), spares_.rend(), suits);
  if (found == spares_.rend()) return std::nullopt;
  const spare taken = *found;
  spares_.erase(std::next(found).base());
  bytes_ -= taken.block.size();
  return taken;
}

void spare_buffers::trim() {
  constexpr duration longest_kept = 200ms;  // With the time between two calls, within the patience of `memory_budget`.
  runtime_lock.assert_held();
  while (!spares_.empty() && now() - spares_.front().dropped_at > longest_kept) give_up_oldest();
}

void spare_buffers::give_up_oldest() {
  const spare oldest = spares_.front();
  spares_.pop_front();
  bytes_ -= oldest.block.size();
  memory_.forget(oldest.block);
  free_now_(oldest.name);
}

}  // namespace ferry::detail
