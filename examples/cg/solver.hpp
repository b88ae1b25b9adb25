#pragma once

#include "sparse_rows.hpp"

#include <ferry/ferry.hpp>

#include <algorithm>
#include <functional>

namespace cg {

/// Solves A x = b, until the residual has shrunk by `tolerance`. A member gives its rows of A, b and x, which must
/// start as 0. `direction` is room for one more vector, split into the same rows. Returns the steps taken.
inline int solve(ferry::team team, const sparse_rows& a, std::vector<double> residual, std::span<double> x,
                 const ferry::global_span<double>& direction, double tolerance, int most_steps) {
  ferry::ghosts far(team, direction, a.far_columns());
  const std::span<double> p = direction.local();
  std::vector<double> product(p.size());
  std::ranges::copy(residual, p.begin());
  double norm = team.allreduce(dot(residual, residual), std::plus<>{});
  int steps = 0;
  for (const double goal = norm * tolerance * tolerance; norm > goal && steps < most_steps; ++steps) {
    ferry::future<void> updated = far.update_async();
    a.multiply_near(p, product);
    updated.get();
    a.add_far(far, product);
    const double alpha = norm / team.allreduce(dot(p, product), std::plus<>{});
    combine(alpha, p, 1, x);
    combine(-alpha, product, 1, residual);
    const double previous = std::exchange(norm, team.allreduce(dot(residual, residual), std::plus<>{}));
    combine(1, residual, norm / previous, p);
  }
  return steps;
}

}  // namespace cg
