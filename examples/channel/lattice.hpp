// The serial part: a D2Q9 lattice-Boltzmann fluid between two walls, driven along x by a constant force.
// Its state is indexed by x, y and direction, and holds the populations after a collision.
#pragma once

#include <ferry/tile.hpp>

#include <array>
#include <cmath>
#include <numbers>

namespace channel {

inline constexpr std::size_t directions = 9;
inline constexpr std::array<int, directions> along{0, 1, 0, -1, 0, 1, -1, -1, 1};
inline constexpr std::array<int, directions> across{0, 0, 1, 0, -1, 1, 1, -1, -1};
inline constexpr std::array<std::size_t, directions> opposite{0, 3, 4, 1, 2, 7, 8, 5, 6};
inline constexpr std::array weight{4. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 36, 1. / 36, 1. / 36, 1. / 36};

inline constexpr double force = 1e-5;

/// With this relaxation time, bouncing back puts each wall exactly half a cell outside the fluid.
inline constexpr double tau = 0.5 + std::numbers::sqrt3 / 4;
inline constexpr double viscosity = (tau - 0.5) / 3;

using cell = std::array<double, directions>;

struct flow {
  double density = 0;
  double x = 0;
  double y = 0;
};

/// `push` is the momentum to add first.
inline flow flow_of(const double* populations, double push) {
  flow sums{.x = push};
  for (std::size_t q = 0; q < directions; ++q) {
    sums.density += populations[q];
    sums.x += along[q] * populations[q];
    sums.y += across[q] * populations[q];
  }
  return {sums.density, sums.x / sums.density, sums.y / sums.density};
}

/// BGK, with the forcing term of Guo, Zheng and Shi.
inline void collide(const cell& arrived, double* result) {
  const flow u = flow_of(arrived.data(), force / 2);
  for (std::size_t q = 0; q < directions; ++q) {
    const double projected = along[q] * u.x + across[q] * u.y;
    const double equilibrium =
        weight[q] * u.density * (1 + 3 * projected + 4.5 * projected * projected - 1.5 * (u.x * u.x + u.y * u.y));
    const double forcing = weight[q] * force * (3 * (along[q] - u.x) + 9 * projected * along[q]);
    result[q] = arrived[q] + (equilibrium - arrived[q]) / tau + (1 - 0.5 / tau) * forcing;
  }
}

/// `from` has one more column of cells on either side, at x = -1 and past its end.
inline void stream_and_collide(ferry::tile<const double, 3> from, ferry::tile<double, 3> to) {
  const auto length = static_cast<int>(to.extent(0));
  const auto width = static_cast<int>(to.extent(1));
  for (int x = 0; x < length; ++x) {
    for (int y = 0; y < width; ++y) {
      cell arrived{};
      for (std::size_t q = 0; q < directions; ++q) {
        const int source = y - across[q];
        const bool is_from_a_wall = source < 0 || source == width;
        arrived[q] = is_from_a_wall ? from(x, y, opposite[q]) : from(x - along[q], source, q);
      }
      collide(arrived, &to(x, y, 0));
    }
  }
}

/// The steady speed in row `y`.
inline double poiseuille(std::size_t y, std::size_t width) {
  const double from_wall = static_cast<double>(y) + 0.5;
  return force / (2 * viscosity) * from_wall * (static_cast<double>(width) - from_wall);
}

}  // namespace channel
