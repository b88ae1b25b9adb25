// Three algorithms of dense linear algebra, each written as its serial loops. They return with their tasks submitted.
#pragma once

#include "kernels.hpp"
#include "matrix.hpp"

namespace tiled {

using ferry::in;
using ferry::inout;
using ferry::out;

/// `c += a b`
inline void multiply(ferry::graph& graph, const matrix& a, const matrix& b, const matrix& c) {
  for (std::size_t j = 0; j < c.tiles(); ++j) {
    for (std::size_t i = 0; i < c.tiles(); ++i) {
      for (std::size_t k = 0; k < c.tiles(); ++k) {
        graph.submit({.name = "gemm"}, TILED_KERNEL(add_product), 1.0, in(a.tile(i, k)), in(b.tile(k, j)), false,
                     inout(c.tile(i, j)));
      }
    }
  }
}

/// Work on a column comes before work on those to its right, so that the next step can start early.
inline ferry::task_options for_column(std::size_t column, const char* name) {
  return {.priority = -static_cast<int>(column), .name = name};
}

/// Replaces the lower triangle of a positive definite matrix by `l`, where `a = l l'`.
/// An update takes `height` tiles of a column at once. That suits BLAS, but leaves fewer tasks to spread.
inline void cholesky(ferry::graph& graph, const matrix& a, std::size_t height = 1) {
  for (std::size_t k = 0; k < a.tiles(); ++k) {
    graph.submit(for_column(k, "potrf"), TILED_KERNEL(factor_symmetric), inout(a.tile(k, k)));
    for (std::size_t i = k + 1; i < a.tiles(); ++i) {
      graph.submit(for_column(k, "trsm"), TILED_KERNEL(divide_by_transpose), in(a.tile(k, k)), inout(a.tile(i, k)));
    }
    for (std::size_t j = k + 1; j < a.tiles(); ++j) {
      graph.submit(for_column(j, "syrk"), TILED_KERNEL(subtract_square), in(a.tile(j, k)), inout(a.tile(j, j)));
      for (std::size_t i = j + 1; i < a.tiles(); i += height) {
        graph.submit(for_column(j, "gemm"), TILED_KERNEL(add_product), -1.0, in(a.tile(i, k, height)), in(a.tile(j, k)),
                     true, inout(a.tile(i, j, height)));
      }
    }
  }
}

/// Replaces `a` by `l` and `u`, where `p a = l u`. Each pivot counts from 1, at the top of its diagonal tile.
/// Panels and tiles overlap; the graph orders them all the same.
inline void lu(ferry::graph& graph, const matrix& a, const ferry::array<int>& pivots) {
  for (std::size_t k = 0; k < a.tiles(); ++k) {
    const ferry::array<int> swaps = pivots.slice(a.start_of(k), a.size_of(k));
    graph.submit(for_column(k, "getrf"), TILED_KERNEL(factor_panel), inout(a.panel(k, k)), out(swaps));
    for (std::size_t j = 0; j < k; ++j) {
      graph.submit(for_column(a.tiles(), "laswp"), TILED_KERNEL(swap_rows), in(swaps), inout(a.panel(k, j)));
    }
    for (std::size_t j = k + 1; j < a.tiles(); ++j) {
      graph.submit(for_column(j, "laswp"), TILED_KERNEL(swap_rows), in(swaps), inout(a.panel(k, j)));
      graph.submit(for_column(j, "trsm"), TILED_KERNEL(solve_unit_lower), in(a.tile(k, k)), inout(a.tile(k, j)));
      for (std::size_t i = k + 1; i < a.tiles(); ++i) {
        graph.submit(for_column(j, "gemm"), TILED_KERNEL(add_product), -1.0, in(a.tile(i, k)), in(a.tile(k, j)), false,
                     inout(a.tile(i, j)));
      }
    }
  }
}

}  // namespace tiled
