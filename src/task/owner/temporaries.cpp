// An array that loops have used is kept when it is dropped, with its memory, lease and plans, for the next one like it.
#include "task/loop_run/zero_fill.hpp"
#include "task/owner/graph_state.hpp"

#include <algorithm>

namespace ferry::detail {
namespace {

std::span<const loop_argument> arguments_of(const outgoing_loop& loop) { return {loop.arguments, loop.argument_count}; }

/// Whether the loop has the array only as `out`, and writes all of it.
bool overwrites(const outgoing_loop& loop, const array_state& array) {
  const box& whole = array.record->whole;
  return std::ranges::all_of(arguments_of(loop), [&](const loop_argument& each) {
    if (each.part.array != &array) return true;
    return each.access == loop_access::overwrite && each.kind == footprint_kind::own &&
           std::ranges::equal(each.part.axes, whole.axes()) &&
           std::ranges::equal(loop.indices.axes(), whole.axes().first(loop.indices.rank()));
  });
}

/// To zero all of a large array would give it memory where the loop never comes.
bool touches_little_of(const array_state& array, const outgoing_loop& loop) {
  constexpr std::size_t large = std::size_t{1} << 20U;
  constexpr std::size_t most_per_index = 32;
  const box& whole = array.described.whole;
  return array.record->bytes_of(whole) > large && whole.size() / most_per_index > loop.indices.size();
}

}  // namespace

/// One that a task may still be using would make the next array's loops wait for that task. A history would show
/// dependencies between the two arrays.
bool graph_state::keep_as_spare(array_state& dropped) {
  array_record& record = *dropped.record;
  if (!dropped.is_known_to_loops || settings_.keep_history) return false;
  const loop_array& known = *loops_.array_for(record);
  if (known.loans != 0 || (!known.has_open_lease && record.pending_uses != 0)) return false;
  const double present = clock();
  const bool is_kept = spares_.keep(record, std::move(dropped.described), dropped.recurs, present);
  trim_spares(present);
  return is_kept;
}

/// Spares must not crowd the arrays that are in use out of the devices.
void graph_state::trim_spares(double present) {
  const std::size_t device_bytes = machine_.capacity(static_cast<device_set>(kinds_for_loops() & ~cpus_only));
  const std::size_t room = device_bytes != 0 ? device_bytes / 2 : memory_;
  const std::size_t in_use = memory_ - memory_left_ - spares_.bytes();
  for (array_record* each : spares_.trim(room - std::min(in_use, room), present)) drop(each);
}

void graph_state::free_spares() {
  std::vector<std::uint64_t> freed;
  for (array_record* each : spares_.trim(0, clock())) {
    freed.push_back(each->id);
    drop(each);
  }
  wait_until([&](std::size_t /*earlier_tasks*/) {
    return std::ranges::none_of(freed, [this](std::uint64_t id) { return storages_.contains(id); });
  });
  check_open();
}

/// New memory is zero, and has no loops to wait for. If there is no room for both, it takes over the old one's share.
void graph_state::renew(const array_part& part) {
  const array_state& array = state_of(part);
  if (!array.has_old_values) return;
  const std::string name = array.record->name;
  array_record* unwanted = nullptr;
  try {
    unwanted = &allocate_array(name, array.described);
  } catch (const error&) {
    if (owner_ == nullptr) throw;
  }
  if (unwanted == nullptr) unwanted = &add_array(name, array.described.whole, array.described.element_size, 0);
  if (array.has_old_values) {  // Unless another thread has used it meanwhile.
    std::size_t& share = storages_.at(unwanted->id).bytes;
    if (share == 0) std::swap(share, storages_.at(array.record->id).bytes);
    std::swap(array.record, unwanted);
    array.has_old_values = array.is_known_to_loops = false;
  }
  drop(unwanted);
}

/// Those that the loop overwrites are left as they are. The library has no kernels of its own for a GPU.
void graph_state::zero_old_values(const outgoing_loop& loop) {
  for (const loop_argument& each : arguments_of(loop)) {
    const array_state& array = state_of(each.part);
    if (!array.has_old_values || overwrites(loop, array)) continue;
    if ((kinds_for_loops() & loop.kinds) != cpus_only || touches_little_of(array, loop)) {
      renew(each.part);
      continue;
    }
    const box& whole = array.described.whole;
    const std::size_t rank = std::min(loop.indices.rank(), whole.rank());  // So that both loops are cut alike.
    loop_argument output{{&array, whole.axes()}, footprint_kind::own, loop_access::overwrite, {}};
    outgoing_loop zeroing(box(whole.axes().first(rank)), &output, nullptr);
    zeroing.argument_count = 1;
    zeroing.callable = {&zero_fill::entry};
    zeroing.kinds = cpus_only;
    write_value(zeroing.values, array.described.element_size);
    const std::uint32_t type = make_ready_for(zeroing).type;
    if (array.has_old_values) enter(zeroing, {type, {}})->abandon();  // Unless another thread has used it meanwhile.
  }
}

}  // namespace ferry::detail
