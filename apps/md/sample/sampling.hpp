#pragma once

#include "run/dispatcher.hpp"
#include "sample/analysis.hpp"

#include <filesystem>

namespace md {

struct sampling_run {
  sample_settings settings;
  random_stream random;
  std::size_t group_size = tempering::replica_multiple;  ///< The replicas of one call.
  std::filesystem::path checkpoint_path;
};

/// Samples in stages, until the populations are precise enough or the sweeps are used up. The result does not depend
/// on the number of targets, or on whether the run was resumed.
work<analysis> sample(dispatcher& targets, const molecule& prepared, sampling_run run, double& progress);

}  // namespace md
