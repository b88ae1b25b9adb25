// Single structures, for the code around the kernels.
#pragma once

#include "kernel/jobs.hpp"

#include <algorithm>
#include <cmath>

namespace md {

using std::sqrt;

#include "kernel/lanes/vectors.inl.hpp"

using point = vec3<double>;
using structure = std::vector<point>;

inline std::array<point, 4> points_at(const structure& positions, const std::array<unsigned, 4>& atoms) {
  return {positions[atoms[0]], positions[atoms[1]], positions[atoms[2]], positions[atoms[3]]};
}

inline double radians_of(const structure& positions, const std::array<unsigned, 4>& atoms) {
  const direction_2d<double> angle = dihedral_direction(points_at(positions, atoms));
  return std::atan2(angle.sine, angle.cosine);
}

FERRY_KERNEL inline std::uint8_t bin_of(const dihedral& measured, float radians) {
  const float turns = static_cast<float>(measured.fold) * radians / (2 * std::numbers::pi_v<float>);
  return static_cast<std::uint8_t>(static_cast<int>(std::floor((turns + 0.5F) * dihedral::bin_count)));
}

inline bool obeys(const structure& positions, std::span<const stereo_guard> guards) {
  return std::ranges::all_of(guards, [&](const stereo_guard& guard) {
    return margin_of(guard.demands, points_at(positions, guard.atoms)) > 0;
  });
}

/// Moved so that the mean of its points is the origin.
inline structure centred(structure positions) {
  point sum{};
  for (const point& each : positions) sum = sum + each;
  const point centre = (1 / static_cast<double>(positions.size())) * sum;
  for (point& each : positions) each = each - centre;
  return positions;
}

}  // namespace md
