// Lattice-Boltzmann flow through a periodic channel, against the Poiseuille profile. Usage: channel [FOLDER [STEPS]]
// It writes checkpoints and flow.png to the folder, and goes on from the last checkpoint there, on any targets.
#include "lattice.hpp"
#include "picture.hpp"

#include <ferry/ferry.hpp>

#include <cstdlib>
#include <filesystem>
#include <iostream>

namespace {

using lattice = ferry::global_array<double, 3>;
using lattice_span = ferry::global_span<double, 3>;

constexpr std::size_t length = 64;
constexpr std::size_t width = 24;
constexpr std::array extents{length, width, channel::directions};
constexpr ferry::layout<3> slabs{.halo = {1, 0, 0}, .periodic = {true, false, false}};

constexpr int checkpoint_interval = 1000;
constexpr int steps_to_settle = 6000;

std::string checkpoint_in(const std::string& folder, int step) {
  return folder + "/step-" + std::to_string(step) + ".npy";
}

/// 0 if there is none.
int last_checkpoint(const std::string& folder, int last_step) {
  while (last_step != 0 && !std::filesystem::exists(checkpoint_in(folder, last_step))) --last_step;
  return last_step;
}

/// At rest, with a bump of density that then runs along the channel.
lattice first_state() {
  std::vector<double> populations;
  for (std::size_t place = 0; place < length * width; ++place) {
    const double density = place < 2 * width ? 1.001 : 1;
    for (const double share : channel::weight) populations.push_back(share * density);
  }
  lattice state(ferry::targets(), extents, slabs);
  ferry::copy(populations, state);
  return state;
}

void advance(ferry::team team, lattice_span now, lattice_span next, int steps) {
  for (int step = 0; step < steps; ++step) {
    team.exchange_halo(now);
    channel::stream_and_collide(now.local(), next.local());
    std::swap(now, next);
  }
}

lattice run(const std::string& folder, int last_step) {
  int step = last_checkpoint(folder, last_step);
  std::cout << "from step " << step << " to " << last_step << " on " << ferry::targets().size() << " targets\n";
  lattice state =
      step == 0 ? first_state() : ferry::load<double, 3>(checkpoint_in(folder, step), ferry::targets(), slabs);
  if (std::array{state.extent(0), state.extent(1), state.extent(2)} != extents) {
    throw std::runtime_error(checkpoint_in(folder, step) + " is of another channel. Use another folder");
  }
  lattice spare(ferry::targets(), extents, slabs);
  ferry::future<void> saved;
  while (step < last_step) {
    const int steps = std::min(checkpoint_interval, last_step - step);
    ferry::spmd(ferry::targets(), advance, state, spare, steps);  // While the last checkpoint is written.
    if (steps % 2 != 0) std::swap(state, spare);
    step += steps;
    if (saved.valid()) saved.get();
    saved = ferry::save_async(checkpoint_in(folder, step), state);
  }
  if (saved.valid()) saved.get();
  return state;
}

}  // namespace

int main(int argc, char** argv) try {
  const ferry::runtime runtime(argc, argv);
  const std::string folder = argc > 1 ? argv[1] : "channel-flow";
  const int last_step = argc > 2 ? static_cast<int>(std::strtol(argv[2], nullptr, 10)) : steps_to_settle;
  if (last_step <= 0) throw std::invalid_argument("Usage: channel [FOLDER [STEPS]], where STEPS is a positive number");
  std::filesystem::create_directories(folder);

  std::vector<double> populations(length * width * channel::directions);
  ferry::copy(run(folder, last_step), populations);
  const double top_speed = channel::poiseuille(width / 2, width);
  std::vector<double> speeds(length * width);
  double error = 0;
  for (std::size_t place = 0; place < speeds.size(); ++place) {
    speeds[place] = channel::flow_of(&populations[place * channel::directions], -channel::force / 2).x;
    const double miss = std::abs(speeds[place] - channel::poiseuille(place % width, width)) / top_speed;
    error = std::max(error, std::isnan(miss) ? HUGE_VAL : miss);
  }
  channel::write_picture(folder + "/flow.png", {speeds.data(), {length, width}}, top_speed);
  std::cout << "largest departure from the Poiseuille profile: " << error << " of its top speed\n";
  return error < 1e-3 || last_step < steps_to_settle ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return EXIT_FAILURE;
}
