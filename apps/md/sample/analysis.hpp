// From what the replicas have seen to metastable states.
#pragma once

#include "kernel/batches.hpp"
#include "molecule.hpp"
#include "sample/populations.hpp"
#include "sample/settings.hpp"
#include "sample/wells.hpp"

namespace md {

struct observations {
  std::size_t sweeps = 0;                       ///< Of each replica, after its steps were adapted.
  std::vector<std::vector<std::uint8_t>> bins;  ///< For each replica: by sweep and dihedral.

  // Of the latest segment.
  std::array<double, counter_count> counters{};  ///< For one replica and sweep.
  std::vector<float> snapshots;
  std::vector<std::uint8_t> lagged_bins;

  std::vector<conformer> minima;  ///< From the search that the run started with.
};

struct metastable_state {
  population weight;
  conformer lowest;
};

struct analysis {
  std::vector<metastable_state> states;  ///< The most populated first.
  std::vector<well_map> wells;           ///< By dihedral.
  std::vector<double> eigenvalues;
  std::size_t sets = 0;  ///< What PCCA+ has found, before those of one shape were joined.
  std::size_t trajectories = 0;
  std::size_t first_sweep = 0;  ///< The earlier ones are left out.
  std::size_t sweeps = 0;
  std::size_t recalled_sweeps = 0;  ///< What an earlier run had done, with those that adapted the steps.
  std::array<double, counter_count> counters{};

  double largest_error = 0;
  double largest_drift = 0;  ///< Among those that noise cannot explain.
  double rare_share = 0;     ///< Of the samples that were counted with a neighbouring cell.
};

analysis analyse(const observations& seen, const molecule& prepared, const sample_settings& settings);

/// Whether the run is so short that it may miss whole states, and so show no error at all.
bool may_miss_states(const analysis& found, const sample_settings& settings);

/// Why the populations should not be trusted to the precision that was asked for, each with its remedy.
std::vector<std::string> convergence_warnings(const analysis& found, const sample_settings& settings);

}  // namespace md
