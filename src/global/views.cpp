// Slices of a global array, and a process's own part of one.
#include "base/text.hpp"
#include "global/service.hpp"

namespace ferry::detail {
namespace {

bool lies_within(const selection& part, const point& extents) noexcept {
  for (std::size_t along = 0; along < point_rank; ++along) {
    const std::size_t offset = part.offsets[along];
    if (offset > extents[along]) return false;
    const std::size_t room = extents[along] - offset;
    if (part.counts[along] > (room == 0 ? 0 : (room - 1) / part.steps[along] + 1)) return false;
  }
  return true;
}

/// The local indices of those elements of a view that lie in `part`.
selection own_indices(const global_view& view, const geometry& shape, std::size_t part) {
  if (view.chosen.steps != point{1, 1, 1}) {
    throw make_error("a slice with steps has no local() part. Use get, put or ferry::copy, or a slice with none");
  }
  const point place = shape.place_of(part);
  selection own;
  for (std::size_t along = 0; along < point_rank; ++along) {
    const std::size_t offset = view.chosen.offsets[along];
    own.offsets[along] = shape.axes[along].count_below(offset, place[along]);
    const std::size_t end = shape.axes[along].count_below(offset + view.chosen.counts[along], place[along]);
    own.counts[along] = end - own.offsets[along];
  }
  return own;
}

}  // namespace

void throw_bad_index(std::size_t rank, const point& index, const point& extents) {
  throw make_error("the index ", describe_point(rank, index), " is out of range: there are ",
                   describe_point(rank, extents), " elements. Indices count from 0, in a slice too");
}

global_view slice_of(const global_view& whole, std::size_t rank, const selection& part) {
  for (const std::size_t step : part.steps) {
    if (static_cast<std::ptrdiff_t>(step) > 0) continue;
    throw make_error("a slice has steps of ", describe_point(rank, part.steps), ". Each must be at least 1");
  }
  if (!lies_within(part, whole.chosen.counts)) {
    const bool has_steps = part.steps != point{1, 1, 1};
    throw make_error("a slice of ", describe_point(rank, part.counts), " elements at offset ",
                     describe_point(rank, part.offsets),
                     has_steps ? " in steps of " + describe_point(rank, part.steps) : "",
                     " is out of range: there are ", describe_point(rank, whole.chosen.counts),
                     ". The arguments are slice(offset, count) or slice(offset, count, step)");
  }
  global_view sliced{whole.array, part};
  for (std::size_t along = 0; along < point_rank; ++along) {
    const std::size_t count = part.counts[along];
    sliced.chosen.offsets[along] = whole.chosen.index(along, count != 0 ? part.offsets[along] : 0);
    sliced.chosen.steps[along] = count > 1 ? whole.chosen.steps[along] * part.steps[along] : 1;
  }
  return sliced;
}

target owner_of(const global_view& view, std::size_t part) { return global_state::of(view).blocks[part].owner; }

local_elements own_part_of(const global_view& view, bool with_halo) {
  if (view.array.get() == nullptr) return {};
  global_state& array = global_state::of(view);
  if (with_halo && view.chosen != array.shape.everything()) {
    throw make_error("a slice has no halo. Call local_with_halo() on the whole array");
  }
  array_accessor& arrays = service_of<global_service>().arrays;
  const std::optional<std::size_t> part = arrays.own_part(array);
  if (!part) return {};
  const selection own = own_indices(view, array.shape, *part);
  local_elements found{.pitches = array.parts[*part].pitches};
  std::size_t offset = array.parts[*part].origin;
  for (std::size_t along = 0; along < point_rank; ++along) {
    const std::size_t halo = with_halo ? array.shape.axes[along].halo : 0;
    found.extents[along] = own.counts[along] + 2 * halo;
    if (own.counts[along] != 0) offset += own.offsets[along] * found.pitches[along];
    offset -= halo * found.pitches[along];
  }
  found.data = arrays.reach(array, *part) + offset;
  return found;
}

point index_of_own(const global_view& view, std::size_t rank, const point& local_index) {
  const global_state& array = global_state::of(view);
  const std::optional<std::size_t> part = service_of<global_service>().arrays.own_part(array);
  const selection own = part ? own_indices(view, array.shape, *part) : selection();
  point found{};
  for (std::size_t along = point_rank - rank; along < point_rank; ++along) {
    if (local_index[along] >= own.counts[along]) {
      throw make_error("the local index ", describe_point(rank, local_index), " is out of range: this target has ",
                       describe_point(rank, own.counts), " elements. Check that local() is not empty");
    }
    const axis::place place{array.shape.place_of(*part)[along], own.offsets[along] + local_index[along]};
    found[along] = array.shape.axes[along].global(place) - view.chosen.offsets[along];
  }
  return found;
}

}  // namespace ferry::detail
