// The operations on tiles: by OpenBLAS on a CPU target, and by cuBLAS and cuSOLVER on a CUDA target.
// The build defines WITH_OPENBLAS and WITH_CUSOLVER for those that it finds.
#pragma once

#include "matrix.hpp"

#include <span>
#include <vector>

namespace tiled {

/// Each kind of device defines these in a file of its own.
template <ferry::device Kind>
struct kernels {
  /// `c += factor a b`, or with the transpose of `b`.
  static void add_product(double factor, const_block a, const_block b, bool transposes_b, block c);

  /// `c -= a a'`, in the lower triangle.
  static void subtract_square(const_block a, block c);

  /// Replaces the lower triangle by its Cholesky factor.
  static void factor_symmetric(block a);

  /// `b = b / l'`, for a lower triangle.
  static void divide_by_transpose(const_block l, block b);

  /// LU with partial pivoting. The pivots count from 1, at the top of the panel.
  static void factor_panel(block panel, std::span<int> pivots);
  static void swap_rows(std::span<const int> pivots, block panel);

  /// `b = l \ b`, for a lower triangle with ones on its diagonal.
  static void solve_unit_lower(const_block l, block b);
};

using cpu = kernels<ferry::device::cpu>;
using cuda = kernels<ferry::device::cuda>;

#if defined(WITH_OPENBLAS) && defined(WITH_CUSOLVER)
#define TILED_KERNEL(name) ferry::implementations(ferry::on_cpu(tiled::cpu::name), ferry::on_cuda(tiled::cuda::name))
#elif defined(WITH_OPENBLAS)
#define TILED_KERNEL(name) ferry::on_cpu(tiled::cpu::name)
#else
#define TILED_KERNEL(name) ferry::on_cuda(tiled::cuda::name)
#endif

/// Those that have kernels.
inline std::vector<ferry::target> usable_targets() {
  std::vector<ferry::target> usable;
#if defined(WITH_CUSOLVER)
  usable = ferry::targets(ferry::device::cuda);
#endif
#if defined(WITH_OPENBLAS)
  for (const ferry::target each : ferry::targets()) usable.push_back(each);
#endif
  return usable;
}

}  // namespace tiled
