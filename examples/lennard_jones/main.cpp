// Melts a Lennard-Jones crystal with a thermostat, and then lets it run without one, on a target of each kind.
//
// Usage: lennard_jones [SIDE [STEPS]], for 4 * SIDE^3 atoms and that many steps of each part.
#include "dynamics.hpp"

#include <ferry/ferry.hpp>

#include <charconv>
#include <cmath>
#include <cstdio>
#include <string_view>

namespace {

void simulate(ferry::target where, std::size_t side, std::size_t steps) {
  constexpr double density = 0.8442;
  constexpr thermostat heating{.temperature = 1.5, .friction = 20, .seed = 1};
  constexpr thermostat isolated{.temperature = 0, .friction = 0, .seed = 0};

  const std::size_t count = 4 * side * side * side;
  const ferry::buffer<vector3> positions(where, count);
  const ferry::buffer<vector3> velocities(where, count);
  const ferry::buffer<vector3> forces(where, count);
  const ferry::buffer<double> potentials(where, count);
  const double box = std::cbrt(static_cast<double>(count) / density);
  const auto all = ferry::fields(positions, velocities, forces, potentials, box);

  ferry::post(where, start_on_lattice, all, side, heating);
  ferry::post(where, advance, all, heating, 0U, steps);
  const energies heated = ferry::call(where, measure, all);
  ferry::post(where, advance, all, isolated, steps, 2 * steps);
  const energies last = ferry::call(where, measure, all);

  std::printf("%s: temperature %.9f, energy %.9f, and without the thermostat %.9f\n", name_of(where.kind()),
              heated.kinetic / 1.5, heated.kinetic + heated.potential, last.kinetic + last.potential);
}

bool parse(std::string_view text, std::size_t& number) {
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  return failure == std::errc() && end == text.data() + text.size();
}

}  // namespace

int main(int argc, char** argv) {
  const ferry::runtime runtime(argc, argv);
  std::size_t side = 8;
  std::size_t steps = 200;
  const bool are_numbers = argc <= 3 && (argc <= 1 || parse(argv[1], side)) && (argc <= 2 || parse(argv[2], steps));
  if (!are_numbers || side < 5 || side > 500) {
    std::fputs("usage: lennard_jones [SIDE [STEPS]], with a SIDE from 5 to 500\n", stderr);
    return 2;
  }
  for (const ferry::device kind : {ferry::device::cpu, ferry::device::emulated, ferry::device::cuda}) {
    if (!ferry::targets(kind).empty()) simulate(ferry::targets(kind).front(), side, steps);
  }
}
