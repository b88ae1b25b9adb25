#pragma once

#include "../measurement_server.hpp"
#include "kernel/batches.hpp"

namespace bench {

/// Seconds for the energy and gradient of one replica. They are taken within short steps of dynamics, whose own cost
/// and the copies at both ends count against the kernel.
template <class T>
double seconds_per_gradient(const md::force_field& field, const md::structure& start, std::size_t replicas,
                            unsigned steps) {
  const md::term_tables<T> terms(field);
  const std::vector<T> mobilities(start.size(), T(md::acceleration_of_unit_force / 12));
  std::vector<T> positions = md::flattened<T>(std::vector(replicas, start));
  std::vector<T> velocities(positions.size());
  std::vector<T> energies(replicas);
  const md::trajectory<T> job{terms.view(), replicas, T(0.1), steps - 1, mobilities, positions, velocities, energies};
  return seconds_each(1, [&] { md::run_here(job); }) / static_cast<double>(replicas * steps);
}

}  // namespace bench
