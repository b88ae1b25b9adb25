// The part of sampling that runs on a target: a group of replicas, carried on for some sweeps.
#pragma once

#include "kernel/batches.hpp"
#include "molecule.hpp"

namespace md {

/// All that it takes to carry them on, laid out as `tempering` has it.
struct replica_group {
  std::vector<float> positions;
  std::vector<float> steps;
  std::vector<random_stream> streams;
};

struct leg_plan {
  double temperature = 0;
  double lag = 0;  ///< Of the unbiased trajectories, in fs.
  unsigned sweeps = 0;
  unsigned snapshot_count = 0;  ///< For each replica. A trajectory starts from each.
  bool adapts_steps = false;
};

/// What a group has seen in one leg of a run, and where it has got to.
struct leg {
  replica_group group;
  std::vector<std::uint8_t> bins;  ///< By replica, sweep and dihedral.
  std::vector<float> tallies;
  std::vector<float> snapshots;
  std::vector<std::uint8_t> landings;  ///< The bins of each snapshot one lag later.
};

/// Calls `visit` with the same vector of each of the legs. Checkpoints store them in this order.
void for_each_vector(const auto& visit, auto&... legs) {
  visit(legs.group.positions...);
  visit(legs.group.steps...);
  visit(legs.group.streams...);
  visit(legs.bins...);
  visit(legs.tallies...);
  visit(legs.snapshots...);
  visit(legs.landings...);
}

/// Its rungs are as far apart as lets about one swap in three succeed.
std::vector<rung_term> ladder_for(const molecule& prepared, double lowest_temperature);

/// Each copy starts from one of the minima.
replica_group start_replicas(std::size_t count, std::size_t rungs, const std::vector<conformer>& minima,
                             random_stream random);

leg run_leg(const replica_group& group, const molecule& prepared, const leg_plan& plan);

std::vector<std::uint8_t> bins_of(const structure& positions, const molecule& prepared);

}  // namespace md
