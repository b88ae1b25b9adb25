// The geometry of a zone, which is the image of the cube [-1, 1]^3 under a trilinear map.
#pragma once

#include "vec3.hpp"

#include <array>
#include <cstddef>

/// A vector at each corner. The bits 4, 2 and 1 of a corner's number are its offsets along the zone's i, j and k.
using corners = std::array<vec3, 8>;

/// The coefficients of the trilinear field through those vectors. The bits of a mode's number are the coordinates
/// that it is multiplied by.
using modes = std::array<vec3, 8>;

enum mode : std::size_t { mean, k_slope, j_slope, jk_twist, i_slope, ik_twist, ij_twist, ijk_twist };

FERRY_KERNEL inline void to_mean_and_slope(vec3& low, vec3& high) {
  const vec3 sum = low + high;
  high = 0.5 * (high - low);
  low = 0.5 * sum;
}

FERRY_KERNEL inline void share_between_ends(vec3& on_mean, vec3& on_slope) {
  const vec3 sum = on_mean + on_slope;
  on_mean = 0.5 * (on_mean - on_slope);
  on_slope = 0.5 * sum;
}

template <void Step(vec3&, vec3&)>
FERRY_KERNEL void along_each_edge(corners& v) {
  Step(v[0], v[1]), Step(v[2], v[3]), Step(v[4], v[5]), Step(v[6], v[7]);
  Step(v[0], v[2]), Step(v[1], v[3]), Step(v[4], v[6]), Step(v[5], v[7]);
  Step(v[0], v[4]), Step(v[1], v[5]), Step(v[2], v[6]), Step(v[3], v[7]);
}

FERRY_KERNEL inline modes modes_of(corners values) {
  along_each_edge<to_mean_and_slope>(values);
  return values;
}

/// The forces on the corners that do the same work as these forces on the modes.
FERRY_KERNEL inline corners at_the_corners(modes forces) {
  along_each_edge<share_between_ends>(forces);
  return forces;
}

/// The derivatives of the zone's volume by the modes of its position.
FERRY_KERNEL inline modes volume_gradient(const modes& x) {
  constexpr double third = 8.0 / 3;
  modes by{};
  by[i_slope] = 8 * cross(x[j_slope], x[k_slope]) + third * cross(x[ij_twist], x[ik_twist]);
  by[j_slope] = 8 * cross(x[k_slope], x[i_slope]) + third * cross(x[jk_twist], x[ij_twist]);
  by[k_slope] = 8 * cross(x[i_slope], x[j_slope]) + third * cross(x[ik_twist], x[jk_twist]);
  by[ij_twist] = third * (cross(x[ik_twist], x[i_slope]) + cross(x[j_slope], x[jk_twist]));
  by[ik_twist] = third * (cross(x[i_slope], x[ij_twist]) + cross(x[jk_twist], x[k_slope]));
  by[jk_twist] = third * (cross(x[ij_twist], x[j_slope]) + cross(x[k_slope], x[ik_twist]));
  return by;
}

FERRY_KERNEL inline double dot(const corners& a, const corners& b) {
  double sum = 0;
  for (std::size_t c = 0; c < a.size(); ++c) sum += dot(a[c], b[c]);
  return sum;
}

/// The volume is cubic in the position, so its gradient gives it.
FERRY_KERNEL inline double volume_of(const modes& x, const modes& gradient) { return dot(x, gradient) / 3; }
