// The serial part of the solver: some rows of a sparse matrix, and the steps on their share of each vector.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace cg {

struct entry {
  std::size_t row;
  std::size_t column;
  double value;
};

/// An entry is *near* if its column's number is that of one of these rows, and otherwise *far*.
class sparse_rows {
 public:
  sparse_rows(std::size_t first, std::size_t count, std::vector<entry> entries);

  /// In ascending order.
  [[nodiscard]] const std::vector<std::size_t>& far_columns() const { return far_columns_; }

  void multiply_near(std::span<const double> x, std::span<double> product) const;

  /// `x[i]` is the vector's element at `far_columns()[i]`.
  void add_far(const auto& x, std::span<double> product) const {
    for (const entry& each : far_) product[each.row] += each.value * x[each.column];
  }

 private:
  std::vector<std::size_t> starts_;
  std::vector<std::uint32_t> near_columns_;
  std::vector<double> near_values_;
  std::vector<entry> far_;
  std::vector<std::size_t> far_columns_;
};

/// Some rows of the seven-point Laplacian on a cube.
std::vector<entry> laplacian(std::size_t side, std::size_t first, std::size_t count);

double dot(std::span<const double> x, std::span<const double> y);

/// y = a x + b y
void combine(double a, std::span<const double> x, double b, std::span<double> y);

}  // namespace cg
