// The part of a conformer search that runs on a target.
#pragma once

#include "kernel/batches.hpp"
#include "molecule.hpp"

namespace md {

struct trial_batch {
  std::vector<structure> parents;  ///< One for each trial.
  bool scrambles = false;          ///< Turns every rotor, and not just a few.
  double ceiling = 0;              ///< Minima above this energy are of no interest.
  random_stream random;
};

/// Changes each parent by torsions or by hot dynamics, and minimises it roughly. Returns those that are still the same
/// stereoisomer, and below the ceiling.
std::vector<conformer> run_trials(const trial_batch& batch, const molecule& prepared);

/// Minimises in double precision.
std::vector<conformer> refine(const std::vector<structure>& rough, const molecule& prepared);

}  // namespace md
