#include "sample/replicas.hpp"

namespace md {
namespace {

/// Torsions cross their barriers by jumps. Rings need heat: at the higher of these, a chair flips within a ps.
constexpr double hottest_for_chains = 700;
constexpr double hottest_for_rings = 2200;

/// Resolves the stretch of a bond to hydrogen.
constexpr double longest_unbiased_step = 0.8;

void add_lagged_bins(segment& done, const molecule& prepared, const segment_plan& plan) {
  const auto steps = static_cast<unsigned>(std::ceil(plan.lag / longest_unbiased_step));
  const trajectory_plan unbiased{masses::real, plan.temperature, plan.lag / steps, steps};
  const std::vector<structure> starts = unflattened<float>(done.snapshots, prepared.positions.size());
  const std::vector<structure> ends = integrate(prepared.field, starts, unbiased, done.group.streams.front().branch(0));
  for (std::size_t i = 0; i < ends.size(); ++i) {
    const bool has_blown_up = !std::isfinite(length(ends[i].front()));
    std::ranges::copy(bins_of(has_blown_up ? starts[i] : ends[i], prepared), std::back_inserter(done.lagged_bins));
  }
}

}  // namespace

std::vector<rung_term> ladder_for(const molecule& prepared, double lowest_temperature) {
  constexpr unsigned short_trajectory = 20;
  constexpr unsigned ring_trajectory = 100;
  const bool can_pucker = prepared.pucker_count != 0;
  const double range = (can_pucker ? hottest_for_rings : hottest_for_chains) / lowest_temperature;
  const double heat_capacity = 1.5 * static_cast<double>(prepared.positions.size());
  const double gaps = prepared.dihedrals.empty() ? 0 : std::ceil(std::log(range) * std::sqrt(heat_capacity) / 1.6);
  std::vector<rung_term> ladder{{static_cast<float>(boltzmann * lowest_temperature), short_trajectory}};
  for (int rung = 1; rung <= gaps; ++rung) {
    ladder.push_back({ladder[0].thermal_energy * static_cast<float>(std::pow(range, rung / gaps)), short_trajectory});
  }
  if (can_pucker) ladder.back().trajectory_steps = ring_trajectory;
  return ladder;
}

replica_group start_replicas(std::size_t count, std::size_t rungs, const std::vector<conformer>& minima,
                             random_stream random) {
  constexpr float first_step = 1.5;
  replica_group group;
  std::vector<structure> copies;
  for (std::size_t replica = 0; replica < count; ++replica) {
    random_stream& own = group.streams.emplace_back(random.branch(replica));
    std::vector<std::size_t> ranks(rungs);
    for (std::size_t& rank : ranks) rank = own.below(minima.size());
    std::ranges::sort(ranks);  // The coldest gets the lowest.
    for (const std::size_t rank : ranks) copies.push_back(minima[rank].positions);
  }
  group.positions = flattened<float>(copies);
  group.steps.assign(copies.size(), first_step);
  return group;
}

segment run_segment(const replica_group& group, const molecule& prepared, const segment_plan& plan) {
  const term_tables<float> terms(prepared.field);
  const std::vector<float> mobilities = mobilities_of(prepared.field, masses::evened);
  const std::vector<rung_term> ladder = ladder_for(prepared, plan.temperature);
  std::vector<rotor_term> rotors;
  std::vector<unsigned> turned_atoms;
  for (const rotor& each : prepared.rotors) {
    std::ranges::copy(each.turned_atoms, std::back_inserter(turned_atoms));
    rotors.push_back({each.axis, static_cast<unsigned>(turned_atoms.size())});
  }

  const std::size_t replicas = group.streams.size();
  segment done;
  done.group = group;
  done.bins.resize(replicas * plan.sweeps * prepared.dihedrals.size());
  done.counters.resize(replicas * counter_count);
  done.snapshots.resize(replicas * plan.snapshot_count * terms.view().coordinate_count());
  run_here(tempering{.terms = terms.view(),
                     .replicas = replicas,
                     .sweeps = plan.sweeps,
                     .snapshot_count = plan.snapshot_count,
                     .adapts_steps = plan.adapts_steps,
                     .mobilities = mobilities,
                     .rungs = ladder,
                     .rotors = rotors,
                     .turned_atoms = turned_atoms,
                     .guards = prepared.guards,
                     .dihedrals = prepared.dihedrals,
                     .positions = done.group.positions,
                     .steps = done.group.steps,
                     .streams = done.group.streams,
                     .bins = done.bins,
                     .snapshots = done.snapshots,
                     .counters = done.counters});
  if (plan.snapshot_count != 0) add_lagged_bins(done, prepared, plan);
  return done;
}

std::vector<std::uint8_t> bins_of(const structure& positions, const molecule& prepared) {
  std::vector<std::uint8_t> bins;
  bins.reserve(prepared.dihedrals.size());
  for (const dihedral& each : prepared.dihedrals) {
    bins.push_back(bin_of(each, static_cast<float>(radians_of(positions, each.atoms))));
  }
  return bins;
}

}  // namespace md
