// Finds room for the parts of loops on devices, and brings back to the nodes what leaves them.
#include "task/loop_owner/plan_maker.hpp"

#include "base/bits.hpp"
#include "base/text.hpp"
#include "device/back_ends.hpp"
#include "task/loop/cut.hpp"

#include <algorithm>

namespace ferry::detail {
namespace {

/// For each array of the loop that the member touches: the block that it has, one that also holds what its last did, or
/// else the smallest.
std::map<std::size_t, block_layout> choose_blocks(const loop_site& site, const std::vector<demand>& demands,
                                                  const loop_member& member, bool are_smallest) {
  std::map<std::size_t, block_layout> chosen;
  for (std::size_t array = 0; array < demands.size(); ++array) {
    const index_set& touched = demands[array].touched;
    if (touched.empty()) continue;
    const block_layout& last = site.arrays[array]->present->blocks[index(member.space)];
    if (are_smallest || !(touched - last.held).empty()) {
      const index_set wanted = are_smallest ? touched : touched | last.wanted;
      chosen[array] = block_layout::for_elements(wanted, site.loop.arrays[array], back_end_of(member.kind).page_size);
    } else {
      chosen[array] = last;
      chosen[array].is_allocated = true;
    }
  }
  return chosen;
}

std::size_t bytes_of_blocks(const std::map<std::size_t, block_layout>& blocks) noexcept {
  std::size_t bytes = 0;
  for (const auto& [array, block] : blocks) bytes += block.bytes;
  return bytes;
}

}  // namespace

std::optional<std::size_t> plan_maker::find_room(const loop_site& site, const demand_table& demands,
                                                 new_blocks& allocated, eviction_list& evicted) const {
  for (const std::size_t member : site.cut->members) {
    if (stream_.members()[member].kind == device::cpu) continue;
    if (!find_room_on(member, site, demands, allocated, evicted)) return member;
  }
  return std::nullopt;
}

/// It evicts what has been unused for longest.
bool plan_maker::find_room_on(std::size_t member, const loop_site& site, const demand_table& demands,
                              new_blocks& allocated, eviction_list& evicted) const {
  const loop_member& device = stream_.members()[member];
  const std::size_t space = index(device.space);
  const std::size_t capacity = machine_.spaces[space].capacity;
  std::map<std::size_t, block_layout> chosen = choose_blocks(site, demands[member], device, false);
  if (bytes_of_blocks(chosen) > capacity) chosen = choose_blocks(site, demands[member], device, true);
  std::size_t bytes = bytes_of_blocks(chosen);
  if (bytes > capacity) return false;

  const auto evict = [&](const shared_array& array) {
    evicted.try_emplace(array->shape.id, eviction{array, {}}).first->second.spaces.push_back(device.space);
  };
  bool allocates = false;
  for (auto& [array, block] : chosen) {
    const block_layout& last = site.arrays[array]->present->blocks[space];
    if (last.is_allocated && last.bounds == block.bounds && last.pages == block.pages) continue;
    if (last.is_allocated) evict(site.arrays[array]);
    allocated[{array, device.space}] = std::move(block);
    allocates = true;
  }
  if (!allocates) return true;

  std::vector<shared_array> others;
  for (const auto& [id, array] : arrays_) {
    const auto in_loop = static_cast<std::size_t>(std::ranges::find(site.arrays, array) - site.arrays.begin());
    if (array->present && array->present->blocks[space].is_allocated && !chosen.contains(in_loop))
      others.push_back(array);
  }
  std::ranges::sort(others, std::greater(), &loop_array::last_used);
  for (const shared_array& each : others) {
    bytes += each->present->blocks[space].bytes;
    if (bytes > capacity) evict(each);
  }
  return true;
}

/// The parts may have been uneven, or on few devices. Otherwise the CPUs take it all.
plan_maker::next_step plan_maker::make_do_without(loop_site& site, std::size_t member) {
  constexpr device_set only_cpus = 1U << static_cast<unsigned>(device::cpu);
  const loop_member& device = stream_.members()[member];
  const loop_member& first = stream_.members()[site.cut->members.front()];
  if (site.cut->shares->spread_evenly()) return plan_for(site);
  if (first.kind == device::cpu) {
    site.kinds = only_cpus;
    site.cut = nullptr;
    return plan_for(site);
  }
  throw loop_refusal{std::make_exception_ptr(
      make_error("the loop ", site.loop.name, " cannot fit on target ", device.target_id, ": its part there, ",
                 describe_box("", site.cut->parts[member]), ", touches more than the ",
                 describe_bytes(machine_.space(device.space).capacity),
                 " that the graph may use. Loop over smaller ranges, give the graph more GPUs or a CPU, or raise "
                 "graph_options::device_memory"))};
}

void plan_maker::demand_on_nodes(demand_table& demands, std::size_t array, const distribution& where, int device) {
  const std::span<const std::size_t> of_node = stream_.planner().members_in(machine_.space(device).node);
  const index_set stranded = where.on_no_node(index(device), machine_);
  if (!stranded.empty()) demands[of_node.front()][array].reads |= stranded;
}

loop_plan plan_maker::plan_and_free(const eviction_list& freed, const demand_table& demands) {
  loop_description moves;
  moves.name = "moving data";
  std::vector<distribution> before;
  for (const auto& [id, each] : freed) {
    moves.arrays.push_back(each.array->shape);
    before.push_back(*each.array->present);
  }
  loop_plan plan = stream_.planner().plan_moves(moves, demands, std::move(before));
  std::size_t array = 0;
  for (const auto& [id, each] : freed) {
    for (const int space : each.spaces) {
      plan.members[stream_.planner().members_in(space).front()].arrays[array].frees = true;
      plan.after[array].valid[index(space)] = {};
      plan.after[array].blocks[index(space)].is_allocated = false;
    }
    ++array;
  }
  return plan;
}

bound_plan plan_maker::plan_eviction(const eviction_list& evicted) {
  demand_table demands = stream_.planner().no_demands(evicted.size());
  std::vector<shared_array> arrays;
  for (const auto& [id, each] : evicted) {
    for (const int space : each.spaces) demand_on_nodes(demands, arrays.size(), *each.array->present, space);
    arrays.push_back(each.array);
  }
  return {send(plan_and_free(evicted, demands), arrays, std::nullopt), arrays};
}

/// The directory would need an entry for each run of scattered elements, and a task a message. So each node then
/// gathers a slab.
bound_plan plan_maker::plan_return(const shared_array& array, bool frees_blocks, std::vector<index_set>& by_node) {
  constexpr std::size_t most_boxes_each = 64;
  const box& whole = array->shape.whole;
  by_node.assign(machine_.spaces.size(), {});
  if (!array->present) {
    by_node.front() = index_set({0, whole.size()});
    return {};
  }

  const distribution& where = *array->present;
  const loop_planner& planner = stream_.planner();
  demand_table demands = planner.no_demands(1);
  eviction freed{array, {}};
  std::vector<int> nodes;
  for (int space = 0; index(space) < machine_.spaces.size(); ++space) {
    if (!machine_.space(space).is_device() && !planner.members_in(space).empty()) nodes.push_back(space);
    if (!where.blocks[index(space)].is_allocated) continue;
    demand_on_nodes(demands, 0, where, space);
    if (frees_blocks) freed.spaces.push_back(space);
  }
  const auto demand_of = [&](int node) -> index_set& { return demands[planner.members_in(node).front()][0].reads; };

  std::size_t boxes = 0;
  for (const int node : nodes) {
    by_node[index(node)] = where.valid[index(node)] | demand_of(node);
    boxes += by_node[index(node)].boxes(whole).size();
  }
  if (boxes > most_boxes_each * nodes.size() && array->loans == 0) {
    const std::vector<double> weights(nodes.size(), 1);
    const std::vector<box> slabs = cut_indices({whole, whole, weights, true});
    for (std::size_t each = 0; each < nodes.size(); ++each) {
      demand_of(nodes[each]) |= by_node[index(nodes[each])] = index_set::of_box(slabs[each], whole);
    }
  }

  loop_plan plan = plan_and_free({{array->shape.id, freed}}, demands);
  if (plan.bytes_moved == 0 && freed.spaces.empty()) return {};
  return {send(std::move(plan), {&array, 1}, std::nullopt), {array}};
}

}  // namespace ferry::detail
