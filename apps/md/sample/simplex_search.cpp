#include "sample/simplex_search.hpp"

#include <algorithm>
#include <cmath>

namespace md {
namespace {

using place = std::vector<double>;
using objective = std::function<double(const place&)>;

constexpr double flat_enough = 1e-9;

struct corner {
  place at;
  double value;
};

corner corner_at(place at, const objective& function) {
  const double value = function(at);
  return {std::move(at), std::isnan(value) ? HUGE_VAL : value};
}

/// That share of the way from `from` to `to`.
place towards(place from, const place& to, double share) {
  for (std::size_t i = 0; i < from.size(); ++i) from[i] += share * (to[i] - from[i]);
  return from;
}

/// The corners are in order, with the best first.
void improve(std::vector<corner>& corners, const objective& function) {
  corner& worst = corners.back();
  place centre = corners[0].at;
  for (std::size_t i = 1; i + 1 < corners.size(); ++i) {
    centre = towards(std::move(centre), corners[i].at, 1 / static_cast<double>(i + 1));
  }
  const auto along_line = [&](double share) { return corner_at(towards(centre, worst.at, share), function); };
  const corner reflected = along_line(-1);
  if (reflected.value < corners[0].value) {
    worst = std::ranges::min(along_line(-2), reflected, {}, &corner::value);
  } else if (reflected.value < corners[corners.size() - 2].value) {
    worst = reflected;
  } else if (corner contracted = along_line(reflected.value < worst.value ? -0.5 : 0.5);
             contracted.value < std::min(reflected.value, worst.value)) {
    worst = std::move(contracted);
  } else {
    for (corner& each : corners) each = corner_at(towards(corners[0].at, each.at, 0.5), function);
  }
}

corner descend_from(const corner& start, const objective& function) {
  std::vector<corner> corners{start};
  for (std::size_t axis = 0; axis < start.at.size(); ++axis) {
    place moved = start.at;
    moved[axis] += 0.05 * moved[axis] + 2.5e-4;
    corners.push_back(corner_at(std::move(moved), function));
  }
  for (std::size_t left = 100 * start.at.size();; --left) {
    std::ranges::stable_sort(corners, {}, &corner::value);
    if (left == 0 || corners.back().value - corners.front().value < flat_enough) return corners.front();
    improve(corners, function);
  }
}

}  // namespace

place minimum_near(place start, const objective& function) {
  constexpr int most_starts = 4;
  corner best = corner_at(std::move(start), function);
  for (int starts = 0; starts < most_starts; ++starts) {
    const double before = best.value;
    best = descend_from(best, function);
    if (before - best.value < flat_enough) break;
  }
  return best.at;
}

}  // namespace md
