#include "stencil.hpp"

#include <algorithm>
#include <cmath>

namespace jacobi {

double exact(std::size_t row, std::size_t column, std::size_t n) {
  const double x = static_cast<double>(column) / static_cast<double>(n + 1);
  const double y = static_cast<double>(row) / static_cast<double>(n + 1);
  return x * x - y * y;
}

void set_start(grid cells, std::size_t rows_before) {
  const std::size_t n = cells.extent(1) - 2;
  for (std::size_t i = 0; i < cells.extent(0); ++i) {
    for (std::size_t j = 0; j <= n + 1; ++j) {
      const std::size_t row = rows_before + i;
      const bool is_boundary = row == 0 || row == n + 1 || j == 0 || j == n + 1;
      cells(i, j) = is_boundary ? exact(row, j, n) : 0;
    }
  }
}

static void relax_row(grid from, grid to, std::size_t i) {
  for (std::size_t j = 1; j + 1 < to.extent(1); ++j) {
    to(i, j) = (from(i - 1, j) + from(i + 1, j) + from(i, j - 1) + from(i, j + 1)) / 4;
  }
}

void relax_inside(grid from, grid to) {
  for (std::size_t i = 2; i + 2 < to.extent(0); ++i) relax_row(from, to, i);
}

void relax_edges(grid from, grid to) {
  relax_row(from, to, 1);
  relax_row(from, to, to.extent(0) - 2);
}

double largest_change(grid before, grid after) {
  double largest = 0;
  for (std::size_t i = 1; i + 1 < after.extent(0); ++i) {
    for (std::size_t j = 1; j + 1 < after.extent(1); ++j)
      largest = std::max(largest, std::abs(after(i, j) - before(i, j)));
  }
  return largest;
}

}  // namespace jacobi
