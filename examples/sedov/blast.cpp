#include "blast.hpp"

#include <algorithm>
#include <charconv>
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

/// The scheme spreads the shock over a few zones. Gas rests until the true shock meets it, so this is the radius at
/// which the gas started that is now halfway through its compression, on the line of zones in that direction.
double shock_radius(const blast& state, place direction) {
  constexpr double halfway_volume = heat_capacity_ratio / (heat_capacity_ratio + 1);
  const double spacing =
      mesh_width / static_cast<double>(state.zones.side) * std::sqrt(direction.i + direction.j + direction.k);
  double outer_volume = 1;
  for (std::size_t n = state.zones.side; n-- > 0;) {
    const place at{n * direction.i, n * direction.j, n * direction.k};
    const modes x = modes_of(gather(state.nodes, at, &node::position));
    const double volume = volume_of(x, volume_gradient(x)) / state.zones(at.i, at.j, at.k).mass;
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

  blast state{grid<node>(side + 1), grid<zone>(side), step_clock(0.01 * width / std::sqrt(hot_energy), most_steps)};
  std::ranges::fill(state.zones.values, zone{mass, cold_energy});
  state.zones(0, 0, 0).energy = hot_energy;

  const auto coordinate = [width](std::size_t n) { return width * static_cast<double>(n); };
  const auto part = [side](std::size_t n) { return n == 0 || n == side ? 0.5 : 1; };
  for (std::size_t i = 0; i <= side; ++i) {
    for (std::size_t j = 0; j <= side; ++j) {
      for (std::size_t k = 0; k <= side; ++k) {
        state.nodes(i, j, k).position = {coordinate(i), coordinate(j), coordinate(k)};
        state.nodes(i, j, k).mass = mass * part(i) * part(j) * part(k);
      }
    }
  }
  return state;
}

void print_outcome(const blast& state) {
  double heat = 0;
  double motion = 0;
  for (const zone& each : state.zones.values) heat += each.mass * each.energy;
  for (const node& each : state.nodes.values) motion += each.mass * dot(each.velocity, each.velocity) / 2;
  std::printf("%zu steps to time %.4g\n", state.clock.steps(), state.clock.time());
  std::printf("shock radius: %.4f on an axis, %.4f on the diagonal, %.4f analytically\n",
              shock_radius(state, {1, 0, 0}), shock_radius(state, {1, 1, 1}), std::pow(state.clock.time(), 0.4));
  std::printf("energy: %.17g of heat and %.17g of motion, %.7f of the blast's\n", 8 * heat, 8 * motion,
              8 * (heat + motion) / blast_energy);
}
