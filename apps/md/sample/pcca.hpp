// Perron-cluster analysis of a reversible Markov chain, after Deuflhard and Weber (2005) and Röblitz and Weber (2013).
#pragma once

#include <cstddef>
#include <vector>

namespace md {

using matrix = std::vector<std::vector<double>>;  ///< By row.

struct markov_spectrum {
  std::vector<double> eigenvalues;  ///< Descending, from 1.
  matrix eigenvectors;              ///< By cell. The first is constant, and all are orthonormal in the cells' weights.
};

/// Of the chain whose flows are these counts of transitions and their reverses. Every cell must have one.
markov_spectrum spectrum_of(const matrix& counts);

/// How many sets outlive the lag. The cut is at the widest gap among the eigenvalues near a half.
std::size_t metastable_count(const std::vector<double>& eigenvalues);

/// PCCA+: each cell's membership in that many sets. A row sums to 1.
matrix memberships(const markov_spectrum& spectrum, std::size_t sets);

}  // namespace md
