#include "task/loop/cut.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

namespace ferry::detail {
namespace {

std::size_t tiles_along(const box& indices, const axis_numbers& grain, std::size_t axis) noexcept {
  return (indices.extent(axis) - 1) / grain[axis] + 1;
}

/// Halves the longest side until there are enough tiles to share out. Rows stay long, so that they stream.
axis_numbers tile_grain(const box& indices) noexcept {
  constexpr std::size_t shortest_row = 32;
  constexpr std::size_t most_columns = 16;
  constexpr std::size_t row_preference = 4;
  const std::size_t wanted = std::clamp<std::size_t>(indices.size() / 2048, 128, 16'384);
  const std::size_t last = indices.rank() - 1;
  axis_numbers grain{};
  for (std::size_t axis = 0; axis <= last; ++axis) grain[axis] = std::bit_ceil(indices.extent(axis));

  while (true) {
    std::size_t tiles = 1;
    for (std::size_t axis = 0; axis <= last; ++axis) tiles *= tiles_along(indices, grain, axis);
    std::size_t* longest = std::max_element(grain.data(), grain.data() + last);
    const bool suits_rows = grain[last] > shortest_row && tiles_along(indices, grain, last) * 2 <= most_columns;
    if (*longest == 1 || (suits_rows && grain[last] / row_preference > *longest)) longest = &grain[last];
    if (tiles >= wanted || *longest == 1) return grain;
    *longest /= 2;
  }
}

/// Finds how many parts to have along each axis, for the least area between them.
class grid_search {
 public:
  grid_search(const cut_request& wanted, const axis_numbers& most) : wanted_(wanted), most_(most) {
    for (std::size_t parts = wanted.weights.size(); least_area_ == no_area; --parts) try_grids(0, parts, 0);
  }

  axis_numbers best{};

 private:
  static constexpr double no_area = std::numeric_limits<double>::infinity();

  void try_grids(std::size_t axis, std::size_t parts_left, double area) {
    const box& domain = wanted_.domain;
    if (axis == domain.rank()) {
      if (parts_left != 1 || area >= least_area_) return;
      least_area_ = area;
      best = tried_;
      return;
    }
    const double across_rows = wanted_.shares_memory ? 4 : 1.5;
    const double each_cut = (axis + 1 == domain.rank() ? across_rows : 1) / static_cast<double>(domain.extent(axis));
    for (std::size_t count = std::min(parts_left, most_[axis]); count != 0; --count) {
      tried_[axis] = count;
      if (parts_left % count == 0)
        try_grids(axis + 1, parts_left / count, area + each_cut * static_cast<double>(count - 1));
    }
  }

  const cut_request& wanted_;
  const axis_numbers& most_;
  axis_numbers tried_{};
  double least_area_ = no_area;
};

/// Cuts along the first axis, then each slab along the next, and so on.
class box_cutter {
 public:
  explicit box_cutter(const cut_request& wanted) : wanted_(wanted), grain_(tile_grain(wanted.indices)) {
    axis_numbers most{};
    for (std::size_t axis = 0; axis < wanted.domain.rank(); ++axis) {
      most[axis] =
          wanted.is_reduction ? (wanted.domain.extent(axis) - 1) / grain_[axis] + 1 : wanted.domain.extent(axis);
      if (wanted.only_slabs && axis != 0) most[axis] = 1;
    }
    grid_ = grid_search(wanted, most).best;
    const std::size_t used =
        std::accumulate(grid_.begin(), grid_.begin() + static_cast<std::ptrdiff_t>(wanted.domain.rank()),
                        std::size_t{1}, std::multiplies<>());
    cut(wanted.indices, 0, wanted.weights.first(used));
    parts.resize(wanted.weights.size());
  }

  std::vector<box> parts;

 private:
  void cut(const box& indices, std::size_t axis, std::span<const double> weights) {
    if (axis == indices.rank()) return parts.push_back(indices.empty() ? box() : indices);
    const std::size_t weights_each = weights.size() / grid_[axis];
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    double before = 0;
    box slab = indices;
    slab[axis].end = slab[axis].begin;
    for (std::size_t number = 0; number < grid_[axis]; ++number) {
      const std::span<const double> own = weights.subspan(number * weights_each, weights_each);
      before = std::accumulate(own.begin(), own.end(), before);
      const std::size_t end = number + 1 == grid_[axis] ? indices[axis].end : boundary_at(before / total, axis);
      slab[axis] = {slab[axis].end, std::clamp(end, slab[axis].end, indices[axis].end)};
      cut(slab, axis + 1, own);
    }
  }

  /// Other loops cut where a reduction must, if that leaves their parts even.
  [[nodiscard]] std::size_t boundary_at(double share, std::size_t axis) const noexcept {
    constexpr std::size_t many_tiles = 16;
    const index_interval along = wanted_.domain[axis];
    const bool follows_tiles = wanted_.is_reduction || along.size() / grid_[axis] / grain_[axis] >= many_tiles;
    const std::size_t unit = follows_tiles ? grain_[axis] : 1;
    const std::size_t exact =
        along.begin + static_cast<std::size_t>(std::round(share * static_cast<double>(along.size())));
    return (exact + unit / 2) / unit * unit;
  }

  const cut_request& wanted_;
  axis_numbers grain_;
  axis_numbers grid_{};
};

}  // namespace

axis_numbers leaf_grain(const box& indices, bool commutes) noexcept {
  axis_numbers grain = tile_grain(indices);
  bool is_cut_later = false;
  for (std::size_t axis = indices.rank(); axis-- != 0 && !commutes;) {
    const bool is_cut = indices[axis].begin / grain[axis] != (indices[axis].end - 1) / grain[axis];
    if (is_cut_later) grain[axis] = 1;
    is_cut_later = is_cut_later || is_cut;
  }
  return grain;
}

std::vector<box> cut_indices(const cut_request& wanted) {
  return wanted.indices.empty() ? std::vector<box>(wanted.weights.size()) : box_cutter(wanted).parts;
}

}  // namespace ferry::detail
