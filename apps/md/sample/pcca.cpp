#include "sample/pcca.hpp"

#include "sample/simplex_search.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/LU>

namespace md {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

/// With more sets the first guess stands: so many are nearly uncoupled, and then it is already crisp.
constexpr Index most_optimised_sets = 8;

MatrixXd as_eigen(const matrix& rows, std::size_t columns) {
  MatrixXd all(rows.size(), columns);
  for (Index row = 0; row < all.rows(); ++row) {
    all.row(row) = VectorXd::Map(rows[static_cast<std::size_t>(row)].data(), all.cols());
  }
  return all;
}

matrix as_rows(const MatrixXd& all) {
  matrix rows;
  for (const auto& row : all.rowwise()) rows.emplace_back(row.begin(), row.end());
  return rows;
}

/// The cells lie near a simplex. Each next corner is the one furthest from the span of those before.
MatrixXd map_to_inner_simplex(const MatrixXd& vectors) {
  MatrixXd corners(vectors.cols(), vectors.cols());
  MatrixXd rest = vectors;
  for (Index corner = 0; corner < corners.rows(); ++corner) {
    Index furthest = 0;
    rest.rowwise().squaredNorm().maxCoeff(&furthest);
    corners.row(corner) = vectors.row(furthest);
    const Eigen::RowVectorXd direction = rest.row(furthest);
    if (corner == 0) {
      rest.rowwise() -= direction;
    } else {
      const VectorXd shares = rest.lazyProduct(direction.transpose()) / direction.squaredNorm();
      rest -= shares.lazyProduct(direction);
    }
  }
  return corners.inverse();
}

/// Completes the first row and column of a map, so that memberships sum to 1 and each set's lowest is 0.
MatrixXd feasible_map(const MatrixXd& vectors, const MatrixXd& inner) {
  const Index rest = inner.rows();
  MatrixXd map = MatrixXd::Zero(rest + 1, rest + 1);
  map.bottomRightCorner(rest, rest) = inner;
  map.col(0) = -map.rowwise().sum();
  map.row(0) = -vectors.lazyProduct(map).colwise().minCoeff();
  return map / map.row(0).sum();
}

/// The number of sets if memberships are all 0 or 1, and else less.
double crispness(const MatrixXd& map) { return (map.colwise().squaredNorm().array() / map.row(0).array()).sum(); }

}  // namespace

markov_spectrum spectrum_of(const matrix& counts) {
  const MatrixXd forwards = as_eigen(counts, counts.size());
  const MatrixXd flows = (forwards + forwards.transpose()) / (2 * forwards.sum());
  const VectorXd roots = flows.rowwise().sum().cwiseSqrt();
  const auto unweigh = roots.cwiseInverse().eval();
  // Where the chain falls apart, the eigenvalue 1 is multiple. Raising the constant vector's keeps that one first.
  const MatrixXd symmetric = unweigh.asDiagonal() * flows * unweigh.asDiagonal() + roots.lazyProduct(roots.transpose());
  const Eigen::SelfAdjointEigenSolver<MatrixXd> solver(symmetric);

  VectorXd values = solver.eigenvalues().reverse().cwiseMin(1);
  MatrixXd vectors = unweigh.asDiagonal() * solver.eigenvectors().rowwise().reverse();
  vectors.col(0).setOnes();
  return {{values.begin(), values.end()}, as_rows(vectors)};
}

std::size_t metastable_count(const std::vector<double>& eigenvalues) {
  constexpr double surely_fast = 0.3;
  constexpr double surely_slow = 0.7;
  std::size_t best = 1;
  double widest = -1;
  for (std::size_t count = 1; count <= eigenvalues.size() && eigenvalues[count - 1] > surely_fast; ++count) {
    const double next = count < eigenvalues.size() ? std::max(eigenvalues[count], 0.0) : 0;
    const double gap = std::min(eigenvalues[count - 1], surely_slow) - next;
    if (next >= surely_slow || gap <= widest) continue;
    widest = gap;
    best = count;
  }
  return best;
}

matrix memberships(const markov_spectrum& spectrum, std::size_t sets) {
  const MatrixXd vectors = as_eigen(spectrum.eigenvectors, sets);
  if (sets == 1) return as_rows(vectors);
  const Index rest = vectors.cols() - 1;
  MatrixXd inner = map_to_inner_simplex(vectors).bottomRightCorner(rest, rest);
  if (vectors.cols() <= most_optimised_sets && vectors.cols() < vectors.rows()) {
    const auto blur = [&](const std::vector<double>& entries) {
      return -crispness(feasible_map(vectors, MatrixXd::Map(entries.data(), rest, rest)));
    };
    inner = MatrixXd::Map(minimum_near({inner.data(), inner.data() + inner.size()}, blur).data(), rest, rest);
  }
  return as_rows(vectors.lazyProduct(feasible_map(vectors, inner)).cwiseMax(0));
}

}  // namespace md
