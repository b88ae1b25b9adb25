// Copies to, from and between global arrays.
#include "base/text.hpp"
#include "global/allocation.hpp"
#include "global/exchange.hpp"
#include "global/service.hpp"

#include <ferry/detail/call/device_memory.hpp>
#include <ferry/detail/global/copies.hpp>
#include <ferry/detail/global/exchanges.hpp>

#include <numeric>

namespace ferry::detail {
namespace {

const point& extents_of(const copy_side& side) noexcept {
  return side.is_local ? side.local.extents : side.global.chosen.counts;
}

std::size_t size_of(const copy_side& side) noexcept { return selection{.counts = extents_of(side)}.size(); }

void check_same_extents(std::size_t rank, const point& from, const point& to) {
  if (from == to || (selection{.counts = from}.size() == 0 && selection{.counts = to}.size() == 0)) return;
  throw make_error("the extents of a copy differ: the source has ", describe_point(rank, from),
                   " elements and the destination ", describe_point(rank, to), ". Use slice to make them equal");
}

/// Whether they may have an element in common.
bool may_overlap(const global_view& one, const global_view& other) {
  if (one.chosen.size() == 0 || other.chosen.size() == 0) return false;
  if (!global_state::of(one).is_same_array(global_state::of(other))) return false;
  const selection& a = one.chosen;
  const selection& b = other.chosen;
  for (std::size_t along = 0; along < point_rank; ++along) {
    const bool are_apart = a.index(along, a.counts[along] - 1) < b.offsets[along] ||
                           b.index(along, b.counts[along] - 1) < a.offsets[along];
    const std::size_t common_step = std::gcd(a.steps[along], b.steps[along]);
    if (are_apart || a.offsets[along] % common_step != b.offsets[along] % common_step) return false;
  }
  return true;
}

void check_sides(const copy_side& from, const copy_side& to) {
  if (from.rank != 0 && to.rank != 0) check_same_extents(from.rank, extents_of(from), extents_of(to));
  if (size_of(from) != size_of(to)) throw_unequal_copy(size_of(from), size_of(to));
  if (size_of(from) != 0 && (from.is_local || to.is_local)) {
    check_readable({from.is_local ? from.local.data : to.local.data, 1});
  }
}

/// A contiguous range takes the array's shape.
local_elements shaped_like(const copy_side& side, const global_view& array) {
  if (side.rank != 0) return side.local;
  const point& extents = array.chosen.counts;
  return {side.local.data, extents, dense_pitches(extents, global_state::of(array).shape.element_size)};
}

std::vector<buffer_use> uses_of(const copy_side& from, const copy_side& to) {
  std::vector<buffer_use> uses;
  if (size_of(from) == 0) return uses;
  if (!from.is_local) uses.push_back(use_of(from.global, access::read));
  if (!to.is_local) uses.push_back(use_of(to.global, access::write));
  return uses;
}

/// Has each target of `to` fetch its part. They must not overlap.
void fill_all_parts(messenger& messages, const global_view& from, const global_view& to) {
  complete_writes(on_failed_write::keep_the_error);
  remote_op_group fetchers(messages);
  for (const target owner : global_state::of(to).owners()) fetchers.send(owner, fill_part{}, from, to);
  fetchers.await();
}

void carry_out_copy(global_service& global, const copy_side& from, const copy_side& to) {
  if (size_of(from) == 0) return;
  if (to.is_local) return global.arrays.read(from.global, shaped_like(to, from.global));
  if (from.is_local) return global.arrays.write(shaped_like(from, to.global), to.global);
  if (!may_overlap(from.global, to.global)) return fill_all_parts(global.messages, from.global, to.global);
  const scoped_array between(allocate_like(from.global));
  fill_all_parts(global.messages, from.global, between.view());
  fill_all_parts(global.messages, between.view(), to.global);
}

}  // namespace

void copy_global(const copy_side& from, const copy_side& to) {
  check_sides(from, to);
  auto& global = service_of<global_service>();
  global.background.await_earlier_uses(uses_of(from, to));
  carry_out_copy(global, from, to);
}

completion* start_global_copy(const copy_side& from, const copy_side& to) {
  check_sides(from, to);
  auto& global = service_of<global_service>();
  const auto work = [&global, from, to] { carry_out_copy(global, from, to); };
  const runtime_guard lock(runtime_lock);
  completion* const copied =
      global.background.start(background_ops::queue::copies, {&from.global, &to.global}, work, uses_of(from, to));
  copied->follows_local_copy = copied->uses_local_memory = from.is_local || to.is_local;
  return copied;
}

void redistribute(const shared_handle& team, const global_view& from, const global_view& to) {
  const global_state& destination = global_state::of(to);
  check_same_extents(destination.shape.rank, from.chosen.counts, to.chosen.counts);
  check_owners_are_members(team, destination, "redistribute");
  if (may_overlap(from, to))
    throw make_error("the sides of a redistribute overlap. Use ferry::copy, or a second array");
  collective members(team, collective_kind::redistribute, fingerprint_of(destination));
  members.barrier();
  service_of<global_service>().arrays.fill_own_part(from, to);
  members.barrier();
}

}  // namespace ferry::detail
