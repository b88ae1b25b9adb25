// What examples/cg/solver.hpp does, by hand in MPI, with the same serial part and the same overlap.
#pragma once

#include "../../examples/cg/sparse_rows.hpp"

#include <mpi.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace cg {

/// The elements of a vector that other ranks own and this one needs.
class mpi_ghosts {
 public:
  mpi_ghosts(MPI_Comm ranks, std::size_t first, std::size_t count, const std::vector<std::size_t>& wanted)
      : values(wanted.size()), ranks_(ranks) {
    int size = 0;
    MPI_Comm_size(ranks, &size);
    std::vector<std::size_t> ends(static_cast<std::size_t>(size));
    const std::size_t end = first + count;
    MPI_Allgather(&end, 1, MPI_UINT64_T, ends.data(), 1, MPI_UINT64_T, ranks);
    in_counts_ = out_counts_ = in_starts_ = out_starts_ = std::vector<int>(ends.size());
    for (const std::size_t index : wanted)
      ++*(in_counts_.begin() + (std::ranges::upper_bound(ends, index) - ends.begin()));
    MPI_Alltoall(in_counts_.data(), 1, MPI_INT, out_counts_.data(), 1, MPI_INT, ranks);
    std::exclusive_scan(in_counts_.begin(), in_counts_.end(), in_starts_.begin(), 0);
    std::exclusive_scan(out_counts_.begin(), out_counts_.end(), out_starts_.begin(), 0);
    offered_.resize(static_cast<std::size_t>(out_starts_.back()) + static_cast<std::size_t>(out_counts_.back()));
    MPI_Alltoallv(wanted.data(), in_counts_.data(), in_starts_.data(), MPI_UINT64_T, offered_.data(),
                  out_counts_.data(), out_starts_.data(), MPI_UINT64_T, ranks);
    for (std::size_t& index : offered_) index -= first;
    packed_.resize(offered_.size());
  }

  void start_update(std::span<const double> own) {
    for (std::size_t i = 0; i < offered_.size(); ++i) packed_[i] = own[offered_[i]];
    for (std::size_t peer = 0; peer < in_counts_.size(); ++peer) {
      if (in_counts_[peer] != 0) {
        MPI_Irecv(values.data() + in_starts_[peer], in_counts_[peer], MPI_DOUBLE, static_cast<int>(peer), 0, ranks_,
                  &requests_.emplace_back());
      }
      if (out_counts_[peer] != 0) {
        MPI_Isend(packed_.data() + out_starts_[peer], out_counts_[peer], MPI_DOUBLE, static_cast<int>(peer), 0, ranks_,
                  &requests_.emplace_back());
      }
    }
  }

  void finish_update() {
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
    requests_.clear();
  }

  std::vector<double> values;

 private:
  MPI_Comm ranks_;
  std::vector<int> in_counts_, in_starts_, out_counts_, out_starts_;
  std::vector<std::size_t> offered_;
  std::vector<double> packed_;
  std::vector<MPI_Request> requests_;
};

inline int solve_with_mpi(MPI_Comm ranks, const sparse_rows& a, std::size_t first, std::vector<double> residual,
                          std::span<double> x, std::span<double> p, double tolerance, int most_steps) {
  const auto sum = [ranks](double share) {
    MPI_Allreduce(MPI_IN_PLACE, &share, 1, MPI_DOUBLE, MPI_SUM, ranks);
    return share;
  };
  mpi_ghosts far(ranks, first, p.size(), a.far_columns());
  std::vector<double> product(p.size());
  std::ranges::copy(residual, p.begin());
  double norm = sum(dot(residual, residual));
  int steps = 0;
  for (const double goal = norm * tolerance * tolerance; norm > goal && steps < most_steps; ++steps) {
    far.start_update(p);
    a.multiply_near(p, product);
    far.finish_update();
    a.add_far(far.values, product);
    const double alpha = norm / sum(dot(p, product));
    combine(alpha, p, 1, x);
    combine(-alpha, product, 1, residual);
    const double previous = std::exchange(norm, sum(dot(residual, residual)));
    combine(1, residual, norm / previous, p);
  }
  return steps;
}

}  // namespace cg
