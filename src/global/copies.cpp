#include "global/copies.hpp"

#include "base/text.hpp"
#include "global/array_state.hpp"
#include "global/mover.hpp"
#include "global/service.hpp"

#include <ferry/detail/call/device_memory.hpp>
#include <ferry/detail/global/copies.hpp>

#include <algorithm>
#include <numeric>

namespace ferry::detail {
namespace {

const point& extents_of(const copy_side& side) noexcept {
  return side.is_local ? side.local.extents : side.global.chosen.counts;
}

std::size_t size_of(const copy_side& side) noexcept { return selection{.counts = extents_of(side)}.size(); }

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

void carry_out_copy(const copy_side& from, const copy_side& to) {
  if (size_of(from) == 0) return;
  if (to.is_local) return read_global(from.global, shaped_like(to, from.global));
  if (from.is_local) return write_global(shaped_like(from, to.global), to.global);
  if (!may_overlap(from.global, to.global)) return fill_all_parts(from.global, to.global);
  const scoped_array between(allocate_like(from.global));
  fill_all_parts(from.global, between.view());
  fill_all_parts(between.view(), to.global);
}

}  // namespace

void check_same_extents(std::size_t rank, const point& from, const point& to) {
  if (from == to || (selection{.counts = from}.size() == 0 && selection{.counts = to}.size() == 0)) return;
  throw make_error("the extents of a copy differ: the source has ", describe_point(rank, from),
                   " elements and the destination ", describe_point(rank, to), ". Use slice to make them equal");
}

bool may_overlap(const global_view& one, const global_view& other) {
  if (one.chosen.size() == 0 || other.chosen.size() == 0) return false;
  if (!global_state::of(one).is_same_array(global_state::of(other))) return false;
  const selection& a = one.chosen;
  const selection& b = other.chosen;
  for (std::size_t along = 0; along < box_rank; ++along) {
    const bool are_apart = a.index(along, a.counts[along] - 1) < b.offsets[along] ||
                           b.index(along, b.counts[along] - 1) < a.offsets[along];
    const std::size_t common_step = std::gcd(a.steps[along], b.steps[along]);
    if (are_apart || a.offsets[along] % common_step != b.offsets[along] % common_step) return false;
  }
  return true;
}

void fill_all_parts(const global_view& from, const global_view& to) {
  complete_writes(on_failed_write::keep_the_error);
  errand_group fetchers;
  for (const target owner : global_state::of(to).owners()) fetchers.send(owner, errand::fill_part, from, to);
  fetchers.await();
}

void await_earlier_uses(std::span<const buffer_use> uses) {
  hazard_tracker& order = runtime_context::current().get<memory_service>().hazards;
  const auto is_in_use = [&order](const buffer_use& use) { return order.is_in_use(use.where.buffer); };
  std::unique_lock lock(runtime_lock);
  if (std::any_of(uses.begin(), uses.end(), is_in_use)) {
    completion clear;
    const hazard_tracker::entry waiting =
        order.enter(hazard_tracker::activity::copy, current_strand(), {uses.begin(), uses.end()});
    hazard_tracker::when_clear(waiting, [&clear] { clear.complete_locked(); });
    if (!clear.is_done()) {
      const unlocked while_waiting(runtime_lock);
      clear.wait();
    }
    order.leave(waiting);
  }
  if (const std::exception_ptr failure = order.failed_writers.error_of_reading(uses)) rethrow_collected(failure);
}

void copy_global(const copy_side& from, const copy_side& to) {
  check_sides(from, to);
  await_earlier_uses(uses_of(from, to));
  carry_out_copy(from, to);
}

completion* start_global_copy(const copy_side& from, const copy_side& to) {
  check_sides(from, to);
  runtime_context& runtime = runtime_context::current();
  const runtime_guard lock(runtime_lock);
  completion* const copied = service_of(runtime).behind.start(
      background::lane::copies, {&from.global, &to.global}, [from, to] { carry_out_copy(from, to); },
      uses_of(from, to));
  copied->follows_local_copy = copied->uses_local_memory = from.is_local || to.is_local;
  return copied;
}

}  // namespace ferry::detail
