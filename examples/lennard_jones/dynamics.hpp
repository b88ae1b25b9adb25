// The kernels of a Lennard-Jones fluid in a periodic box, in reduced units. They run on any target.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

struct vector3 {
  double x = 0;
  double y = 0;
  double z = 0;
};

inline constexpr double cutoff = 2.5;
inline constexpr double time_step = 0.004;

struct atoms {
  std::span<vector3> positions;  ///< Within the box.
  std::span<vector3> velocities;
  std::span<vector3> forces;
  std::span<double> potentials;  ///< Each atom's half of the energy of its pairs.
  double box;                    ///< The length of its side: at least three cutoffs.
};

struct thermostat {
  double temperature;
  double friction;  ///< With 0, energy is conserved.
  std::uint64_t seed;
};

struct energies {
  double kinetic = 0;
  double potential = 0;
};

/// Puts `4 * side^3` atoms on a face-centred lattice, with thermal velocities.
void start_on_lattice(atoms all, std::size_t side, thermostat bath);

/// Langevin dynamics, for the steps from `first` up to `end`.
void advance(atoms all, thermostat bath, std::size_t first, std::size_t end);

/// For one atom, on average.
energies measure(atoms all);
