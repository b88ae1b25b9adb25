#include "support/scenario.hpp"

#include <csignal>

/// The survivors' waits end, and what they own stays usable.
SCENARIO(death_in_a_team) {
  const ferry::runtime runtime(argc, argv, {.targets = 3});
  const std::vector<ferry::target> all = ferry::targets();
  const ferry::global_array<int> told(all, 3, {.halo = 1, .periodic = true});
  const auto wait_for_the_dead = [](ferry::team team, ferry::global_span<int> g) {
    try {
      team.barrier();
      if (team.rank() == 1) std::raise(SIGKILL);
      team.rank() == 0 ? team.exchange_halo(g) : team.exchange_halo_async(g).get();
    } catch (const ferry::target_lost& loss) {
      g.local()[0] = loss.target().id();
    }
  };
  support::print_error_of<ferry::target_lost>([&] { ferry::spmd(all, wait_for_the_dead, told); });
  while (told.get(0) == 0 || told.get(2) == 0) ferry::spmd({all[0], all[2]}, [](ferry::team team) { team.barrier(); });
  std::cout << told.get(0) << told.get(2) << '\n';
  support::print_error_of<ferry::target_lost>([&] { (void)told.get(1); });
}
