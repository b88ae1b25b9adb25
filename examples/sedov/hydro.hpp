// Lagrangian hydrodynamics of an ideal gas, for one zone or node. Nodes carry the motion, and zones the heat. A zone
// loses exactly the energy that its forces give its corners, so the total is conserved to rounding.
#pragma once

#include "hexahedron.hpp"

#include <array>
#include <cmath>

inline constexpr double heat_capacity_ratio = 1.4;

struct node {
  vec3 position{};
  vec3 velocity{};
  vec3 last_move{};
  double mass = 0;
  std::array<bool, 3> is_on_mirror{};  ///< For each axis. Such a node does not move along it.
};

struct zone {
  double mass = 0;
  double energy = 0;  ///< Per unit of mass.
  corners forces{};   ///< On its corners, in the latest step.
};

/// Resists the twisting motions that change no volume, and that pressure therefore does not see.
FERRY_KERNEL inline void damp_hourglass_modes(const modes& x, const modes& v, double drag, modes& force) {
  const vec3 normal = cross(x[j_slope], x[k_slope]);
  const double scale = 1 / dot(x[i_slope], normal);
  const vec3 to_i = scale * normal;
  const vec3 to_j = scale * cross(x[k_slope], x[i_slope]);
  const vec3 to_k = scale * cross(x[i_slope], x[j_slope]);
  for (const mode twist : {jk_twist, ik_twist, ij_twist, ijk_twist}) {
    // A uniform strain moves this mode too, and must meet no resistance.
    const vec3 part{dot(to_i, x[twist]), dot(to_j, x[twist]), dot(to_k, x[twist])};
    const vec3 excess = v[twist] - part[0] * v[i_slope] - part[1] * v[j_slope] - part[2] * v[k_slope];
    const vec3 resistance = -drag / (1 + dot(part, part)) * excess;
    force[twist] += resistance;
    force[i_slope] += -part[0] * resistance;
    force[j_slope] += -part[1] * resistance;
    force[k_slope] += -part[2] * resistance;
  }
}

/// Sets the forces of a zone on its corners in the middle of a step, and returns the longest step that it can bear.
FERRY_KERNEL inline double push_corners(zone& gas, const corners& positions, const corners& velocities, double dt) {
  constexpr double linear_viscosity = 0.3;
  constexpr double quadratic_viscosity = 1;
  constexpr double hourglass_viscosity = 1;
  constexpr double courant_number = 0.4;

  const modes v = modes_of(velocities);
  modes x = modes_of(positions);
  for (std::size_t m = 0; m < x.size(); ++m) x[m] += dt / 2 * v[m];

  modes force = volume_gradient(x);
  const double volume = volume_of(x, force);
  const double density = gas.mass / volume;
  const double expansion = dot(v, force) / volume;
  const double area = std::sqrt(dot(force, force) / 12);  // Of a face, if it were a cube.
  const double width = volume / area;

  const double energy = std::fmax(gas.energy * (1 - dt / 2 * (heat_capacity_ratio - 1) * expansion), 0.0);
  const double pressure = (heat_capacity_ratio - 1) * density * energy;
  const double sound_speed = std::sqrt(heat_capacity_ratio * (heat_capacity_ratio - 1) * energy);
  const double closing_speed = std::fmax(-width * expansion, 0.0);
  const double viscous_speed = linear_viscosity * sound_speed + quadratic_viscosity * closing_speed;
  const double stress = pressure + density * closing_speed * viscous_speed;  // The second term spreads a shock.

  for (vec3& each : force) each = stress * each;
  damp_hourglass_modes(x, v, hourglass_viscosity * density * area * (sound_speed + closing_speed), force);
  gas.forces = at_the_corners(force);
  return courant_number * width / (sound_speed + 2 * closing_speed);
}

FERRY_KERNEL inline void move_node(node& moved, vec3 force, double dt) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (moved.is_on_mirror[axis]) force[axis] = 0;
  }
  const vec3 before = moved.velocity;
  moved.velocity += dt / moved.mass * force;
  moved.last_move = dt / 2 * (before + moved.velocity);
  moved.position += moved.last_move;
}
