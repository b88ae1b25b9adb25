#pragma once

#include "stencil.hpp"

#include <ferry/ferry.hpp>

#include <algorithm>

namespace jacobi {

/// Both arrays need a halo of 1, and a row on each member. Leaves the result in `now`, and returns the steps taken.
inline int solve(ferry::team team, ferry::global_span<double, 2> now, ferry::global_span<double, 2> next,
                 double tolerance, int most_steps) {
  for (const auto& each : {now, next}) set_start(each.local_with_halo(), each.global_index({0, 0})[0]);
  int steps = 0;
  for (double change = tolerance; change >= tolerance && steps < most_steps; steps += check_interval) {
    for (int step = 0; step < check_interval; ++step) {
      ferry::future<void> halo = team.exchange_halo_async(now);
      relax_inside(now.local_with_halo(), next.local_with_halo());
      halo.get();
      relax_edges(now.local_with_halo(), next.local_with_halo());
      std::swap(now, next);
    }
    change = team.allreduce(largest_change(next.local_with_halo(), now.local_with_halo()), std::ranges::max);
  }
  return steps;
}

}  // namespace jacobi
