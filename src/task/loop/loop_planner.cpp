#include "task/loop/loop_planner.hpp"

#include "base/bits.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace ferry::detail {
namespace {

/// The parcels stay in the order of their peers.
void add_to_parcel(std::vector<parcel_plan>& parcels, std::size_t peer, std::size_t array, const index_set& elements) {
  auto place = std::ranges::lower_bound(parcels, peer, {}, &parcel_plan::peer);
  if (place == parcels.end() || place->peer != peer) place = parcels.insert(place, parcel_plan{peer});
  place->items.push_back({array, elements});
}

bool needs_layers(const loop_description& loop, std::size_t array) noexcept {
  return std::ranges::any_of(loop.footprints, [array](const footprint& each) {
    return each.array == array && (each.is_scattered() || each.access == loop_access::accumulate);
  });
}

void add_footprint(demand& to, const loop_description& loop, const footprint& used, const box& part,
                   const named_rows& rows) {
  const index_set elements = loop.elements_of(used, part, rows.all);
  to.touched |= elements;
  if (used.access != loop_access::overwrite && used.access != loop_access::accumulate) to.reads |= elements;
  if (used.writes()) to.writes |= used.writes_only_own() ? loop.own_elements_of(used, part) : elements;
  if (!needs_layers(loop, used.array)) return;
  const std::vector<index_interval> reach = reach_by_layer(loop, used, part, rows);
  to.reach.resize(reach.size());
  for (std::size_t layer = 0; layer < reach.size(); ++layer) to.reach[layer] = hull_of(to.reach[layer], reach[layer]);
}

void note_accumulation(array_plan& to, const demand& wanted) {
  const index_set undisturbed = index_set(wanted.owned.bounds()) - (wanted.writes - wanted.owned);
  to.owned = wanted.owned;
  if (!undisturbed.empty()) to.in_place = std::ranges::max(undisturbed.runs(), {}, &index_interval::size);
  to.reach = wanted.reach;
}

/// What several members touch.
index_set touched_by_several(const demand_table& demands, std::size_t array) {
  index_set once;
  index_set twice;
  for (const std::vector<demand>& of_member : demands) {
    twice |= once & of_member[array].touched;
    once |= of_member[array].touched;
  }
  return twice;
}

index_set written_by_any(const demand_table& demands, std::size_t array) {
  index_set written;
  for (const std::vector<demand>& of_member : demands) written |= of_member[array].owned;
  return written;
}

bool is_reached_through_indices(const loop_description& loop, std::size_t array) noexcept {
  return std::ranges::any_of(loop.footprints, [array](const footprint& each) {
    return each.array == array && each.kind == footprint_kind::through;
  });
}

/// A mesh in a fair order shares only a thin layer of each large part.
void note_sharing(loop_plan& plan, const loop_description& loop, const demand_table& demands, std::size_t array) {
  constexpr std::size_t large_part = 1024;
  const bool may_conflict = loop.may_conflict_in(array);
  const bool is_scattered = is_reached_through_indices(loop, array);
  if (!may_conflict && !is_scattered) return;
  const index_set several = touched_by_several(demands, array);
  const index_set contested = may_conflict ? several & written_by_any(demands, array) : index_set();
  for (std::size_t member = 0; member < demands.size(); ++member) {
    const index_set& touched = demands[member][array].touched;
    plan.members[member].arrays[array].shared = touched & contested;
    if (is_scattered && touched.size() >= large_part && 2 * (touched & several).size() > touched.size()) {
      plan.members[member].is_scattered = true;
    }
  }
}

}  // namespace

loop_planner::loop_planner(const machine& described, std::vector<loop_member> members)
    : machine_(described), members_(std::move(members)), members_by_space_(described.spaces.size()) {
  for (std::size_t member = 0; member < members_.size(); ++member) {
    members_by_space_[index(members_[member].space)].push_back(member);
  }
}

std::span<const std::size_t> loop_planner::members_in(int space) const noexcept {
  return members_by_space_[index(space)];
}

demand_table loop_planner::no_demands(std::size_t arrays) const {
  demand_table none(members_.size());
  for (std::vector<demand>& each : none) each.resize(arrays);
  return none;
}

demand_table loop_planner::demands_of(const loop_description& loop, std::span<const box> parts,
                                      const row_table& rows) const {
  const named_rows none_named;
  demand_table demands = no_demands(loop.arrays.size());
  for (std::size_t number = 0; number < loop.footprints.size(); ++number) {
    const footprint& used = loop.footprints[number];
    for (std::size_t member = 0; member < parts.size(); ++member) {
      add_footprint(demands[member][used.array], loop, used, parts[member],
                    rows[number] ? (*rows[number])[member] : none_named);
    }
  }
  for (std::size_t array = 0; array < loop.arrays.size(); ++array) {
    index_set claimed;
    for (std::vector<demand>& of_member : demands) {
      demand& wanted = of_member[array];
      wanted.owned = wanted.writes - claimed;
      claimed |= wanted.owned;
      if (loop.accumulates(array)) wanted.reads |= wanted.owned;
    }
  }
  return demands;
}

loop_plan loop_planner::plan_moves(const loop_description& loop, const demand_table& demands,
                                   std::vector<distribution> before) const {
  loop_plan plan{std::vector<member_plan>(members_.size()), before};
  for (std::size_t member = 0; member < members_.size(); ++member) {
    member_plan& own = plan.members[member];
    own.loop = loop;
    own.arrays.resize(loop.arrays.size());
    for (std::size_t array = 0; array < loop.arrays.size(); ++array) {
      const index_set& touched = demands[member][array].touched;
      const std::size_t space = index(members_[member].space);
      own.arrays[array].is_present = !touched.empty();
      own.arrays[array].bounds = is_device(member) ? before[array].blocks[space].bounds : loop.arrays[array].whole;
      if (is_device(member)) own.arrays[array].touched = touched;
      own.bytes_used += touched.size() * loop.arrays[array].element_size;
    }
  }

  for (std::size_t array = 0; array < before.size(); ++array) {
    for (std::size_t member = 0; member < members_.size(); ++member) {
      const int space = members_[member].space;
      const index_set stale = demands[member][array].reads - before[array].valid[index(space)] - before[array].zero;
      index_set unclaimed = stale - plan.after[array].valid[index(space)];
      if (unclaimed != stale) {
        for (const std::size_t each : members_in(space)) plan.members[each].meets_before_kernel = true;
      }
      if (!unclaimed.empty()) fetch(plan, member, array, std::move(unclaimed), before[array]);
    }
  }
  return plan;
}

/// The nearest first. A node's memory comes before a device's, unless two devices can copy directly.
std::vector<int> loop_planner::sources_for(int space) const {
  const memory_space& to = machine_.space(space);
  std::vector<int> sources;
  for (int each = 0; index(each) < machine_.spaces.size(); ++each) {
    if (each != space && !members_in(each).empty()) sources.push_back(each);
  }
  std::ranges::sort(sources, {}, [&](int each) {
    const memory_space& from = machine_.space(each);
    const bool is_direct = to.is_device() && from.kind == to.kind && from.processes == to.processes;
    return std::tuple(from.node != to.node, !is_direct, from.is_device(), each);
  });
  return sources;
}

/// What is nowhere is poisoned, and stays stale.
void loop_planner::fetch(loop_plan& plan, std::size_t member, std::size_t array, index_set stale,
                         const distribution& before) const {
  const int space = members_[member].space;
  for (const int source : sources_for(space)) {
    const index_set found = stale & before.valid[index(source)];
    if (found.empty()) continue;
    const std::size_t sender = members_in(source)[member % members_in(source).size()];
    add_to_parcel(plan.members[sender].sends, member, array, found);
    add_to_parcel(plan.members[member].receives, sender, array, found);
    plan.members[sender].arrays[array].is_present = plan.members[member].arrays[array].is_present = true;
    plan.after[array].valid[index(space)] |= found;
    plan.bytes_moved += found.size() * plan.members[member].loop.arrays[array].element_size;
    stale -= found;
    if (stale.empty()) return;
  }
}

void loop_planner::add_run(loop_plan& plan, const loop_description& loop, std::span<const box> parts,
                           const demand_table& demands) const {
  for (std::size_t array = 0; array < loop.arrays.size(); ++array) {
    add_contributions(plan, loop, demands, array);
    note_sharing(plan, loop, demands, array);
    note_density(plan, demands, array);
  }
  for (std::size_t array = 0; array < plan.after.size(); ++array) {
    distribution& after = plan.after[array];
    const index_set written = written_by_any(demands, array);
    after.zero -= written;
    for (index_set& each : after.valid) each -= written;
    for (std::size_t member = 0; member < members_.size(); ++member) {
      after.valid[index(members_[member].space)] |= demands[member][array].owned;
    }
  }
  for (std::size_t member = 0; member < members_.size(); ++member) {
    plan.members[member].aim = member_plan::purpose::run;
    plan.members[member].part = parts[member];
    find_inside(plan, loop, demands[member], member);
  }
}

void loop_planner::note_density(loop_plan& plan, const demand_table& demands, std::size_t array) const {
  for (const std::vector<std::size_t>& of_space : members_by_space_) {
    if (of_space.empty() || is_device(of_space.front())) continue;
    index_set by_node;
    for (const std::size_t member : of_space) by_node |= demands[member][array].touched;
    if (2 * by_node.size() < by_node.bounds().size()) continue;
    for (const std::size_t member : of_space) {
      plan.members[member].arrays[array].dense = demands[member][array].touched.bounds();
    }
  }
}

/// A part that shares memory with an element's owner writes it in place, but never adds to it.
void loop_planner::add_contributions(loop_plan& plan, const loop_description& loop, const demand_table& demands,
                                     std::size_t array) const {
  const bool accumulates = loop.accumulates(array);
  for (std::size_t member = 0; member < members_.size(); ++member) {
    const demand& wanted = demands[member][array];
    if (accumulates) note_accumulation(plan.members[member].arrays[array], wanted);
    const index_set of_others = wanted.writes - wanted.owned;
    for (std::size_t owner = 0; owner < member && !of_others.empty(); ++owner) {
      const index_set elements = of_others & demands[owner][array].owned;
      if (elements.empty() || (!accumulates && members_[owner].space == members_[member].space)) continue;
      add_to_parcel(plan.members[member].contributes, owner, array, elements);
      add_to_parcel(plan.members[owner].collects, member, array, elements);
      if (accumulates) continue;
      // Its changes are found by comparing, which the others of its node must not disturb.
      for (const std::size_t each : members_in(members_[member].space)) {
        plan.members[each].meets_before_kernel = plan.members[each].meets_after_kernel = true;
      }
    }
  }
}

/// It shrinks the part by the widest halo, and then gives back each side that no stale element lies beyond. Of that it
/// keeps the layers whose scattered footprints reach none.
void loop_planner::find_inside(loop_plan& plan, const loop_description& loop, std::span<const demand> wanted,
                               std::size_t member) const {
  member_plan& own = plan.members[member];
  const bool runs_in_one_piece = loop.result_size != 0 || loop.accumulates() || own.meets_after_kernel;
  if (own.part.empty() || runs_in_one_piece || (own.receives.empty() && !own.meets_before_kernel)) return;

  std::vector<index_set> received(loop.arrays.size());
  for (const std::size_t neighbour : members_in(members_[member].space)) {
    for (const parcel_plan& parcel : plan.members[neighbour].receives) {
      for (const parcel_plan::item& item : parcel.items) received[item.array] |= item.elements;
    }
  }
  const auto is_clear = [&](const box& indices) {
    return std::ranges::all_of(loop.footprints, [&](const footprint& used) {
      const index_set& stale = received[used.array];
      return stale.empty() || used.is_scattered() || (loop.elements_of(used, indices, {}) & stale).empty();
    });
  };

  box inside = own.part;
  for (std::size_t axis = 0; axis < inside.rank(); ++axis) {
    std::size_t width = 0;
    for (const footprint& used : loop.footprints) width = std::max(width, used.widths[axis]);
    if (width <= (inside.extent(axis) - 1) / 2) inside[axis] = {inside[axis].begin + width, inside[axis].end - width};
  }
  if (!is_clear(inside)) return;
  for (std::size_t axis = 0; axis < inside.rank(); ++axis) {
    for (const auto side : {&index_interval::begin, &index_interval::end}) {
      box grown = inside;
      grown[axis].*side = own.part[axis].*side;
      if (is_clear(grown)) inside = grown;
    }
  }

  const auto is_clear_layer = [&](std::size_t layer) {
    return std::ranges::none_of(loop.footprints, [&](const footprint& used) {
      return used.is_scattered() && received[used.array].overlaps(wanted[used.array].reach[layer]);
    });
  };
  const box layers = indices_of_layers(own.part, longest_run_of({0, layer_count(own.part)}, is_clear_layer));
  if (inside.overlaps(layers)) own.inside = inside.intersection_with(layers);
}

}  // namespace ferry::detail
