// Which elements fill the halo of a part.
#include "base/text.hpp"
#include "global/exchange.hpp"
#include "global/service.hpp"

#include <ferry/detail/global/exchanges.hpp>

#include <set>

namespace ferry::detail {
namespace {

/// Along one axis, a stretch of a part with its halo, and the part that it comes from.
struct halo_source {
  std::size_t part;
  matched_run run;
  bool is_halo;
};

/// Appends those of the local indices from `first` on, which lie outside the part.
void add_halo_side(const axis& along, std::size_t part, std::ptrdiff_t first, std::vector<halo_source>& sources) {
  const auto extent = static_cast<std::ptrdiff_t>(along.extent);
  const auto start = static_cast<std::ptrdiff_t>(along.global({part, 0}));
  const std::ptrdiff_t end = first + static_cast<std::ptrdiff_t>(along.halo);
  for (std::ptrdiff_t local = along.periodic ? first : std::max(first, -start); local < end;) {
    if (!along.periodic && start + local >= extent) break;
    const axis::place from = along.locate(static_cast<std::size_t>(((start + local) % extent + extent) % extent));
    const std::size_t count = std::min(along.left_in_block(from), static_cast<std::size_t>(end - local));
    sources.push_back({from.part, {from.local, static_cast<std::size_t>(local), count}, true});
    local += static_cast<std::ptrdiff_t>(count);
  }
}

/// A halo may be wider than the neighbour, and so reach further parts.
std::vector<halo_source> sources_along(const axis& along, std::size_t part) {
  const std::size_t count = along.count(part);
  if (count == 0) return {};
  std::vector<halo_source> sources{{part, {0, 0, count}, false}};
  add_halo_side(along, part, -static_cast<std::ptrdiff_t>(along.halo), sources);
  add_halo_side(along, part, static_cast<std::ptrdiff_t>(count), sources);
  return sources;
}

/// Calls `visit(from_part, runs)` for each box of the halo of `to_part`, in an order that sender and receiver share.
template <class Visitor>
void for_each_halo_box(const geometry& shape, std::size_t to_part, Visitor visit) {
  const point place = shape.place_of(to_part);
  for (const halo_source& planes : sources_along(shape.axes[0], place[0])) {
    for (const halo_source& rows : sources_along(shape.axes[1], place[1])) {
      for (const halo_source& columns : sources_along(shape.axes[2], place[2])) {
        if (!planes.is_halo && !rows.is_halo && !columns.is_halo) continue;
        visit(shape.part_at({planes.part, rows.part, columns.part}),
              run_lists{{{&planes.run, 1}, {&rows.run, 1}, {&columns.run, 1}}});
      }
    }
  }
}

/// Halos are equally wide on all sides of all parts, so a part gives to just those that it takes from.
void plan_halo(const global_state& array, std::size_t own, exchange_plan& plan) {
  const geometry& shape = array.shape;
  const auto in_own_part = [&](const run_lists& runs, std::size_t matched_run::* side) {
    return layout_of(runs, side, shape.storage_of(own), {1, 1, 1}, shape.element_size);
  };
  std::set<std::size_t> neighbours;
  for_each_halo_box(shape, own, [&](std::size_t from, const run_lists& runs) {
    if (from == own) {
      plan.own_copies.add(in_own_part(runs, &matched_run::from), in_own_part(runs, &matched_run::to));
    } else {
      neighbours.insert(from);
      plan.receive(array.rank_of(from), in_own_part(runs, &matched_run::to));
    }
  });
  for (const std::size_t to : neighbours) {
    for_each_halo_box(shape, to, [&](std::size_t from, const run_lists& runs) {
      if (from == own) plan.send(array.rank_of(to), in_own_part(runs, &matched_run::from));
    });
  }
}

shared_handle halo_plan_of(global_state& array, std::optional<std::size_t> own) {
  const runtime_guard lock(runtime_lock);
  if (array.halo_plan.get() != nullptr) return array.halo_plan;
  auto plan = std::make_unique<exchange_plan>();
  if (own) plan_halo(array, *own, *plan);
  return array.halo_plan = shared_handle(plan.release());
}

}  // namespace

completion* start_halo_exchange(const shared_handle& team, const global_view& array) {
  global_state& state = global_state::of(array);
  const auto& axes = state.shape.axes;
  if (array.chosen != state.shape.everything()) throw make_error("a slice has no halo. Exchange the whole array's");
  if (axes[0].halo + axes[1].halo + axes[2].halo == 0) {
    throw make_error("this array has no halo to exchange. Make it with a layout such as {.halo = 1}");
  }
  check_owners_are_members(team, state, "exchange_halo");
  array_accessor& arrays = service_of<global_service>().arrays;
  std::byte* const memory = arrays.own_block(state);
  return start_exchange(team, collective_kind::exchange_halo, fingerprint_of(state),
                        halo_plan_of(state, arrays.own_part(state)), memory, memory, array.array);
}

}  // namespace ferry::detail
