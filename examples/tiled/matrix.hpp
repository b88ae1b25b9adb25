// Matrices in a graph's arrays, stored by columns as BLAS wants them.
#pragma once

#include <ferry/ferry.hpp>

#include <algorithm>
#include <cstddef>

namespace tiled {

/// A square matrix that is cut into tiles. Those of the last row and column may be smaller.
class matrix {
 public:
  matrix(ferry::graph& graph, std::string_view name, std::size_t order, std::size_t tile_size)
      : elements(graph.array<double>(name, order, order)), order_(order), tile_size_(tile_size) {}

  [[nodiscard]] std::size_t tiles() const { return (order_ + tile_size_ - 1) / tile_size_; }
  [[nodiscard]] std::size_t start_of(std::size_t tile) const { return std::min(tile * tile_size_, order_); }
  [[nodiscard]] std::size_t size_of(std::size_t tile) const { return start_of(tile + 1) - start_of(tile); }

  /// `height` tiles of a column, from that row down, as far as there are so many.
  [[nodiscard]] ferry::array<double, 2> tile(std::size_t row, std::size_t column, std::size_t height = 1) const {
    return elements.slice({start_of(column), start_of(row)}, {size_of(column), start_of(row + height) - start_of(row)});
  }

  /// All of them.
  [[nodiscard]] ferry::array<double, 2> panel(std::size_t row, std::size_t column) const {
    return tile(row, column, tiles());
  }

  ferry::array<double, 2> elements;  ///< The first index is the column.

 private:
  std::size_t order_;
  std::size_t tile_size_;
};

using block = ferry::tile<double, 2>;
using const_block = ferry::tile<const double, 2>;

inline int rows_of(const_block of) { return static_cast<int>(of.extent(1)); }
inline int columns_of(const_block of) { return static_cast<int>(of.extent(0)); }
inline int leading_dimension_of(const_block of) { return static_cast<int>(of.stride(0)); }

}  // namespace tiled
