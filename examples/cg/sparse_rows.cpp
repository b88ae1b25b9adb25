#include "sparse_rows.hpp"

#include <algorithm>
#include <numeric>

namespace cg {

sparse_rows::sparse_rows(std::size_t first, std::size_t count, std::vector<entry> entries) : starts_(count + 1) {
  std::ranges::stable_sort(entries, {}, &entry::row);
  for (const auto& [row, column, value] : entries) {
    if (column >= first && column < first + count) {
      ++starts_[row - first + 1];
      near_columns_.push_back(static_cast<std::uint32_t>(column - first));
      near_values_.push_back(value);
    } else {
      far_.push_back({row - first, column, value});
      far_columns_.push_back(column);
    }
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  std::ranges::sort(far_columns_);
  far_columns_.erase(std::unique(far_columns_.begin(), far_columns_.end()), far_columns_.end());
  for (entry& each : far_) {
    each.column = static_cast<std::size_t>(std::ranges::lower_bound(far_columns_, each.column) - far_columns_.begin());
  }
}

void sparse_rows::multiply_near(std::span<const double> x, std::span<double> product) const {
  for (std::size_t row = 0; row < product.size(); ++row) {
    double sum = 0;
    for (std::size_t k = starts_[row]; k < starts_[row + 1]; ++k) sum += near_values_[k] * x[near_columns_[k]];
    product[row] = sum;
  }
}

std::vector<entry> laplacian(std::size_t side, std::size_t first, std::size_t count) {
  std::vector<entry> entries;
  for (std::size_t row = first; row < first + count; ++row) {
    entries.push_back({row, row, 6});
    for (const std::size_t stride : {std::size_t{1}, side, side * side}) {
      if (row / stride % side != 0) entries.push_back({row, row - stride, -1});
      if (row / stride % side != side - 1) entries.push_back({row, row + stride, -1});
    }
  }
  return entries;
}

double dot(std::span<const double> x, std::span<const double> y) {
  return std::transform_reduce(x.begin(), x.end(), y.begin(), 0.0);
}

void combine(double a, std::span<const double> x, double b, std::span<double> y) {
  for (std::size_t i = 0; i < y.size(); ++i) y[i] = a * x[i] + b * y[i];
}

}  // namespace cg
