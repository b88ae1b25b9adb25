// The serial part of the solver. A grid is some rows of the unknowns, with a rim of one cell around them.
#pragma once

#include <ferry/tile.hpp>

namespace jacobi {

using grid = ferry::tile<double, 2>;

/// Steps between two tests for convergence.
inline constexpr int check_interval = 20;

/// Solves Laplace's equation, on the grid too. Of n x n unknowns, the first is at row 1 and column 1.
double exact(std::size_t row, std::size_t column, std::size_t n);

/// Sets the boundary to the exact solution and the rest to 0. `rows_before` are those that others have.
void set_start(grid cells, std::size_t rows_before);

/// The rows that need nothing of a neighbour.
void relax_inside(grid from, grid to);
void relax_edges(grid from, grid to);

double largest_change(grid before, grid after);

}  // namespace jacobi
