// What examples/jacobi/solver.hpp does, by hand in MPI, with the same serial part and the same overlap.
#pragma once

#include "../../examples/jacobi/stencil.hpp"

#include <mpi.h>

#include <array>
#include <vector>

namespace jacobi {

/// `memory` then starts with this rank's rows of the result, and their rim.
inline int solve_with_mpi(MPI_Comm ranks, std::size_t n, std::vector<double>& memory, double tolerance,
                          int most_steps) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(ranks, &rank);
  MPI_Comm_size(ranks, &size);
  const std::size_t first = n * static_cast<std::size_t>(rank) / static_cast<std::size_t>(size);
  const std::size_t rows = n * static_cast<std::size_t>(rank + 1) / static_cast<std::size_t>(size) - first;
  const int above = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  const int below = rank + 1 < size ? rank + 1 : MPI_PROC_NULL;
  const auto count = static_cast<int>(n);
  constexpr std::size_t stagger = 208;  // Or loads from one grid would wait for stores to the other.
  memory.resize(2 * (rows + 2) * (n + 2) + stagger);
  grid now(memory.data(), {rows + 2, n + 2});
  grid next(memory.data() + now.size() + stagger, {rows + 2, n + 2});
  for (const grid each : {now, next}) set_start(each, first);
  int steps = 0;
  for (double change = tolerance; change >= tolerance && steps < most_steps; steps += check_interval) {
    for (int step = 0; step < check_interval; ++step) {
      std::array<MPI_Request, 4> halo{};
      MPI_Irecv(&now(0, 1), count, MPI_DOUBLE, above, 0, ranks, &halo[0]);
      MPI_Irecv(&now(rows + 1, 1), count, MPI_DOUBLE, below, 0, ranks, &halo[1]);
      MPI_Isend(&now(1, 1), count, MPI_DOUBLE, above, 0, ranks, &halo[2]);
      MPI_Isend(&now(rows, 1), count, MPI_DOUBLE, below, 0, ranks, &halo[3]);
      relax_inside(now, next);
      MPI_Waitall(4, halo.data(), MPI_STATUSES_IGNORE);
      relax_edges(now, next);
      std::swap(now, next);
    }
    change = largest_change(next, now);
    MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_DOUBLE, MPI_MAX, ranks);
  }
  return steps;
}

}  // namespace jacobi
