// How the indices of a loop are shared out. It is all pure.
#pragma once

#include "task/loop/footprint.hpp"

#include <span>
#include <vector>

namespace ferry::detail {

/// The extents of the leaves of a reduction, which are powers of two. They depend on nothing but these arguments.
/// Unless the operator commutes, each leaf is one run of indices.
axis_numbers leaf_grain(const box& indices, bool commutes) noexcept;

struct cut_request {
  box indices;

  /// Holds the indices. It is this that is cut, so that loops over different ranges of an array agree on their parts.
  box domain;

  std::span<const double> weights;  ///< One for each part. None is 0.
  bool only_slabs = false;          ///< So that the parts follow each other in the serial order.
  bool is_reduction = false;        ///< So that each leaf lies within one part.
  bool shares_memory = false;       ///< A rim then costs less than short rows do.
};

/// One box for each weight, some of which may be empty. Together they hold each index once.
std::vector<box> cut_indices(const cut_request& wanted);

}  // namespace ferry::detail
