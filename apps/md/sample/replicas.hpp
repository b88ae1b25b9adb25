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

struct segment_plan {
  double temperature = 0;
  double lag = 0;  ///< Of the unbiased trajectories, in fs.
  unsigned sweeps = 0;
  unsigned snapshot_count = 0;  ///< For each replica. A trajectory starts from each.
  bool adapts_steps = false;
};

/// What a group has seen in one segment of a run, and where it has got to.
struct segment {
  replica_group group;
  std::vector<std::uint8_t> bins;  ///< By replica, sweep and dihedral.
  std::vector<float> counters;
  std::vector<float> snapshots;
  std::vector<std::uint8_t> lagged_bins;  ///< The bins of each snapshot one lag later.
};

/// Calls `visit` with the same vector of each of the segments. Checkpoints store them in this order.
void for_each_vector(const auto& visit, auto&... segments) {
  visit(segments.group.positions...);
  visit(segments.group.steps...);
  visit(segments.group.streams...);
  visit(segments.bins...);
  visit(segments.counters...);
  visit(segments.snapshots...);
  visit(segments.lagged_bins...);
}

/// Its rungs are as far apart as lets about one swap in three succeed.
std::vector<rung_term> ladder_for(const molecule& prepared, double lowest_temperature);

/// Each copy starts from one of the minima.
replica_group start_replicas(std::size_t count, std::size_t rungs, const std::vector<conformer>& minima,
                             random_stream random);

segment run_segment(const replica_group& group, const molecule& prepared, const segment_plan& plan);

std::vector<std::uint8_t> bins_of(const structure& positions, const molecule& prepared);

}  // namespace md
