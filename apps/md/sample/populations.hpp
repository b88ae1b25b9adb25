#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace md {

/// The state of each replica after each sweep. All have the same length.
using state_series = std::vector<std::vector<std::uint16_t>>;

/// Replicas are independent, so the error comes from their spread, whatever the correlation within each.
struct estimate {
  double value = 0;
  double error = 0;  ///< One standard error.
};

struct population {
  estimate share;
  estimate drift;              ///< The second half of the run less the first.
  std::vector<double> course;  ///< The share within each of a few equal stretches of the run.
};

std::vector<population> populations_of(const state_series& series, std::size_t states);

}  // namespace md
