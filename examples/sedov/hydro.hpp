// Lagrangian hydrodynamics of an ideal gas, for one zone or node. Nodes carry the motion, and zones the heat. A zone
// loses exactly the energy that its forces give its corners, so the total is conserved to rounding.
#pragma once

#include "hexahedron.hpp"

#include <cmath>

inline constexpr double heat_capacity_ratio = 1.4;

struct node {
  vec3 position;
  vec3 velocity;
  vec3 last_move;
  double mass = 0;
};

struct zone {
  double mass = 0;
  double energy = 0;  ///< Per unit of mass.
};

struct place {
  std::size_t i;
  std::size_t j;
  std::size_t k;

  [[nodiscard]] FERRY_KERNEL place corner(std::size_t c) const { return {i + c / 4, j + c / 2 % 2, k + c % 2}; }
};

template <class Nodes>
FERRY_KERNEL corners gather(const Nodes& nodes, place of_zone, vec3 node::* field) {
  corners values;
  for (std::size_t c = 0; c < values.size(); ++c) {
    const place at = of_zone.corner(c);
    values[c] = nodes(at.i, at.j, at.k).*field;
  }
  return values;
}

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
    const vec3 excess = v[twist] - part.x * v[i_slope] - part.y * v[j_slope] - part.z * v[k_slope];
    const vec3 resistance = -drag / (1 + dot(part, part)) * excess;
    force[twist] += resistance;
    force[i_slope] += -part.x * resistance;
    force[j_slope] += -part.y * resistance;
    force[k_slope] += -part.z * resistance;
  }
}

/// Sets the forces of a zone on its corners in the middle of a step, and returns the longest step that it can bear.
template <class Nodes>
FERRY_KERNEL double push_corners(const zone& gas, const Nodes& nodes, place at, double dt, corners& forces) {
  constexpr double linear_viscosity = 0.3;
  constexpr double quadratic_viscosity = 1;
  constexpr double hourglass_viscosity = 1;
  constexpr double courant_number = 0.4;

  const modes v = modes_of(gather(nodes, at, &node::velocity));
  modes x = modes_of(gather(nodes, at, &node::position));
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
  forces = at_the_corners(force);
  return courant_number * width / (sound_speed + 2 * closing_speed);
}

/// The planes i = 0, j = 0 and k = 0 are mirrors, which no node leaves.
FERRY_KERNEL inline void move_node(node& moved, place at, vec3 force, double dt) {
  const vec3 free_force{at.i == 0 ? 0 : force.x, at.j == 0 ? 0 : force.y, at.k == 0 ? 0 : force.z};
  const vec3 before = moved.velocity;
  moved.velocity += dt / moved.mass * free_force;
  moved.last_move = dt / 2 * (before + moved.velocity);
  moved.position += moved.last_move;
}

template <class Nodes>
FERRY_KERNEL void pay_for_work(zone& gas, const Nodes& nodes, place at, const corners& forces) {
  gas.energy -= dot(forces, gather(nodes, at, &node::last_move)) / gas.mass;
}
