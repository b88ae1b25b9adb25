// The operations of a team that move elements of global arrays.
#pragma once

#include <ferry/detail/global/view.hpp>

#include <span>
#include <vector>

namespace ferry::detail {

class team_membership;

const std::vector<target>& members_of(const shared_handle& team) noexcept;

completion* start_halo_exchange(const shared_handle& team, const global_view& array);
void redistribute(const shared_handle& team, const global_view& from, const global_view& to);

struct ghost_copies {
  shared_handle state;
  std::span<const std::byte* const> places;  ///< Of each index's copy. They last as long as the state.
};

ghost_copies make_ghosts(const shared_handle& team, const global_view& array, std::span<const element_place> places);
completion* start_ghost_update(const shared_handle& ghosts);

}  // namespace ferry::detail
