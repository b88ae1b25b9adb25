#pragma once

#include <ferry/detail/global/team_launch.hpp>
#include <ferry/team.hpp>

#include <type_traits>
#include <vector>

namespace ferry {

/// Runs `function(team, arguments...)` on each of some distinct CPU targets at once, and waits for all. Returns a
/// `std::vector` of the results by rank, or nothing if the function does.
///
/// When a member throws, the others' operations on the team throw too, and `spmd` throws the first exception once all
/// have ended. When a member dies, it throws `target_lost` at once. With no targets it throws `ferry::error`.
template <class F, class... Arguments>
auto spmd(const std::vector<target>& targets, F&& function, const Arguments&... arguments) {
  using callable = std::decay_t<F>;
  if constexpr (detail::takes_a_team<callable>(detail::member_parameters<callable, Arguments...>{})) {
    return detail::run_team<callable>(targets, function, arguments...);
  } else {
    static_assert(detail::never<F>,
                  "ferry: spmd's function takes a ferry::team first, then one parameter for each argument.");
  }
}

}  // namespace ferry
