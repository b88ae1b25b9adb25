// Members tell the owners once which elements they want copies of. An update is then an exchange.
#include "global/exchange.hpp"
#include "global/service.hpp"

#include <ferry/detail/global/exchanges.hpp>

#include <algorithm>

namespace ferry::detail {
namespace {

using offset_list = std::vector<std::uint64_t>;

struct ghost_state final : exchange_plan {
  struct alignas(max_global_alignment) aligned_bytes {
    std::array<std::byte, max_global_alignment> bytes;
  };

  [[nodiscard]] std::byte* values() noexcept { return reinterpret_cast<std::byte*>(storage.data()); }

  shared_handle team;
  global_view array;
  std::size_t number = 0;              ///< Of the team's operation that made them.
  std::vector<aligned_bytes> storage;  ///< One copy of each element, by owner and offset.
  std::vector<const std::byte*> places;
};

/// The elements at ascending offsets.
strided_layout layout_at(const offset_list& offsets, std::size_t element_size) {
  std::vector<strided_layout::run> runs;
  for (const std::uint64_t offset : offsets) {
    if (runs.empty() || offset != runs.back().start + runs.back().count * element_size) runs.push_back({offset, 0});
    ++runs.back().count;
  }
  strided_layout row{.width = element_size};
  row.add_axis(std::move(runs), element_size);
  return row;
}

}  // namespace

ghost_copies make_ghosts(const shared_handle& team, const global_view& array, std::span<const element_place> places) {
  const global_state& state = global_state::of(array);
  const team_state& members = team_state::of(team);
  const std::size_t element_size = state.shape.element_size;
  check_owners_are_members(team, state, "ghosts");
  const auto owner_of = [&](const element_place& place) {
    return index(members.rank_of_process(state.rank_of(place.part)));
  };

  std::vector<offset_list> wanted(members.members.size());
  for (const element_place& place : places) wanted[owner_of(place)].push_back(place.offset);
  std::vector<std::size_t> starts{0};
  for (offset_list& offsets : wanted) {
    std::sort(offsets.begin(), offsets.end());
    offsets.erase(std::unique(offsets.begin(), offsets.end()), offsets.end());
    starts.push_back(starts.back() + offsets.size() * element_size);
  }
  collective everyone(team, collective_kind::make_ghosts, fingerprint_of(state));
  const std::vector<offset_list> offered = exchange_with_all(everyone, wanted);

  auto made = std::make_unique<ghost_state>();
  for (std::size_t rank = 0; rank < wanted.size(); ++rank) {
    const int process = members.members[rank].id();
    if (rank == index(members.rank)) {
      const strided_layout own = layout_at(wanted[rank], element_size);
      made->own_copies.add(own, own.packed(starts[rank]));
      continue;
    }
    if (!offered[rank].empty()) made->send(process, layout_at(offered[rank], element_size));
    if (!wanted[rank].empty()) made->receive(process, {starts[rank], wanted[rank].size() * element_size});
  }

  made->team = team;
  made->array = array;
  made->number = everyone.sequence();
  made->storage.resize(starts.back() / max_global_alignment + 1);
  for (const element_place& place : places) {
    const offset_list& offsets = wanted[owner_of(place)];
    const auto position = std::lower_bound(offsets.begin(), offsets.end(), place.offset) - offsets.begin();
    made->places.push_back(made->values() + starts[owner_of(place)] +
                           static_cast<std::size_t>(position) * element_size);
  }
  const std::span<const std::byte* const> copies = made->places;
  return {shared_handle(made.release()), copies};
}

completion* start_ghost_update(const shared_handle& ghosts) {
  auto& copies = *static_cast<ghost_state*>(ghosts.get());
  const std::byte* const own = service_of<global_service>().arrays.own_block(global_state::of(copies.array));
  return start_exchange(copies.team, collective_kind::update_ghosts, copies.number, ghosts, own, copies.values());
}

}  // namespace ferry::detail
