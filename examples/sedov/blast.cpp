#include "blast.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <string_view>

namespace {

/// With this energy in all eight octants, the similarity solution has its shock at the radius t^(2/5).
constexpr double blast_energy = 0.851072;
constexpr double mesh_width = 1.2;
constexpr double cold_energy = 1e-9;

std::size_t count_from(std::string_view text, std::size_t least, std::size_t most) {
  std::size_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error == std::errc() && end == text.end() && least <= count && count <= most) return count;
  throw std::invalid_argument("expected a number from " + std::to_string(least) + " to " + std::to_string(most) +
                              ", not " + std::string(text) + ". The arguments are [ZONES_PER_SIDE [MOST_STEPS]]");
}

/// The nodes of a cube with `side` zones along each edge, row by row.
std::vector<node> nodes_of_cube(std::size_t side, double zone_width, double zone_mass) {
  const auto coordinate = [zone_width](std::size_t n) { return zone_width * static_cast<double>(n); };
  const auto part = [side](std::size_t n) { return n == 0 || n == side ? 0.5 : 1; };
  const std::size_t row = side + 1;
  std::vector<node> nodes(row * row * row);
  for (std::size_t i = 0; i < row; ++i) {
    for (std::size_t j = 0; j < row; ++j) {
      for (std::size_t k = 0; k < row; ++k) {
        node& placed = nodes[(i * row + j) * row + k];
        placed.position = {coordinate(i), coordinate(j), coordinate(k)};
        placed.mass = zone_mass * part(i) * part(j) * part(k);
        placed.is_on_mirror = {i == 0, j == 0, k == 0};
      }
    }
  }
  return nodes;
}

/// The connectivity of that cube, whose zones are in the same order.
std::vector<unsigned> mesh_of_cube(std::size_t side) {
  std::vector<unsigned> mesh(8 * side * side * side);
  for (std::size_t entry = 0; entry < mesh.size(); ++entry) {
    const std::size_t z = entry / 8;
    const std::size_t c = entry % 8;
    const std::size_t i = z / side / side + c / 4;
    const std::size_t j = z / side % side + c / 2 % 2;
    const std::size_t k = z % side + c % 2;
    mesh[entry] = static_cast<unsigned>((i * (side + 1) + j) * (side + 1) + k);
  }
  return mesh;
}

double volume_of_zone(const blast& state, std::size_t z) {
  const auto at = [&](std::size_t c) { return state.nodes[state.mesh[8 * z + c]].position; };
  const modes x = modes_of({at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7)});
  return volume_of(x, volume_gradient(x));
}

struct direction {
  std::size_t i;
  std::size_t j;
  std::size_t k;
};

/// The scheme spreads the shock over a few zones. Gas rests until the true shock meets it, so this is the radius at
/// which the gas started that is now halfway through its compression, on the cube's line of zones in that direction.
double shock_radius(const blast& state, direction along) {
  constexpr double halfway_volume = heat_capacity_ratio / (heat_capacity_ratio + 1);
  const auto side = static_cast<std::size_t>(std::lround(std::cbrt(state.zones.size())));
  const double width = mesh_width / static_cast<double>(side);
  const double spacing = width * std::sqrt(along.i + along.j + along.k);
  double outer_volume = 1;
  for (std::size_t n = side; n-- > 0;) {
    const std::size_t z = n * ((along.i * side + along.j) * side + along.k);
    const double volume = volume_of_zone(state, z) / (width * width * width);  // As a part of its first.
    const double centre = static_cast<double>(n) + 0.5;
    if (volume < halfway_volume) return spacing * (centre + (halfway_volume - volume) / (outer_volume - volume));
    outer_volume = volume;
  }
  return 0;
}

}  // namespace

void step_clock::advance(double longest_step) {
  constexpr double fastest_growth = 1.1;
  if (!(longest_step > 0)) throw std::runtime_error("a zone turned inside out in step " + std::to_string(steps_));
  time_ += dt_;
  ++steps_;
  dt_ = std::min({longest_step, fastest_growth * dt_, 1 - time_});
}

blast set_off_blast(int argc, char** argv) {
  constexpr std::size_t no_limit = 1'000'000'000;
  const std::size_t side = argc > 1 ? count_from(argv[1], 8, 400) : 24;
  const std::size_t most_steps = argc > 2 ? count_from(argv[2], 1, no_limit) : no_limit;
  const double width = mesh_width / static_cast<double>(side);
  const double mass = width * width * width;
  const double hot_energy = blast_energy / 8 / mass;

  blast state{std::vector<zone>(side * side * side, zone{mass, cold_energy}), mesh_of_cube(side),
              nodes_of_cube(side, width, mass), step_clock(0.01 * width / std::sqrt(hot_energy), most_steps)};
  state.zones.front().energy = hot_energy;
  return state;
}

void print_outcome(const blast& state) {
  double heat = 0;
  double motion = 0;
  for (const zone& each : state.zones) heat += each.mass * each.energy;
  for (const node& each : state.nodes) motion += each.mass * dot(each.velocity, each.velocity) / 2;
  std::printf("%zu steps to time %.4g\n", state.clock.steps(), state.clock.time());
  std::printf("shock radius: %.4f on an axis, %.4f on the diagonal, %.4f analytically\n",
              shock_radius(state, {1, 0, 0}), shock_radius(state, {1, 1, 1}), std::pow(state.clock.time(), 0.4));
  std::printf("energy: %.17g of heat and %.17g of motion, %.7f of the blast's\n", 8 * heat, 8 * motion,
              8 * (heat + motion) / blast_energy);
}
