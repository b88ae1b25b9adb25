#include "support/scenario.hpp"

#include <unistd.h>

#include <csignal>
#include <fstream>
#include <numeric>
#include <optional>
#include <random>
#include <thread>

namespace graph_scenarios {

using namespace std::chrono_literals;
using ferry::in;
using ferry::inout;
using ferry::out;
using support::print_error_of;

void set_all(std::span<long> values, long value) { std::fill(values.begin(), values.end(), value); }
long add_up(std::span<const long> values) { return std::accumulate(values.begin(), values.end(), 0L); }

void die_halfway(std::span<long> values) {
  values[0] = -1;
  kill(getpid(), SIGKILL);
}

SCENARIO(graph_loses_a_target) {
  const ferry::runtime runtime(argc, argv, {.targets = 3});
  const ferry::target doomed = ferry::targets().at(1);
  ferry::graph graph;
  const auto u = graph.array<long>("u", 100);
  graph.submit({.target = doomed}, set_all, out(u.slice(0, 50)), 1).get();
  graph.submit({.target = doomed, .name = "doomed"}, die_halfway, inout(u.slice(50, 10)));
  graph.submit({.target = ferry::targets().at(0)}, set_all, out(u.slice(60, 40)), 2);

  print_error_of<ferry::target_lost>([&] { graph.submit(add_up, in(u.slice(55, 45))).get(); });
  std::cout << add_up(graph.read(u.slice(60, 40))) << '\n';
  print_error_of<ferry::target_lost>([&] { graph.read(u.slice(0, 50)); });
  print_error_of<ferry::target_lost>(
      [&] { graph.submit({.target = doomed, .name = "late"}, add_up, in(u.slice(99, 1))).get(); });
  graph.submit(set_all, out(u.slice(0, 60)), 3);
  std::cout << graph.submit(add_up, in(u)).get() << '\n';
  graph.wait();
}

long shared_kibibytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "RssShmem:") {
  }
  long amount = 0;
  status >> amount;
  return amount;
}

/// Prints whether a survivor gets back the memory that it had filled for the dead target's graph.
SCENARIO(owner_of_a_graph_dies) {
  const ferry::runtime runtime(argc, argv, {.targets = 2});
  const ferry::target survivor = ferry::targets().at(1);
  constexpr long kibibytes = 32 << 10;
  print_error_of<ferry::target_lost>([survivor] {
    ferry::call(ferry::targets().at(0), [survivor] {
      ferry::graph graph({survivor});
      const auto data = graph.array<long>(kibibytes * 128);
      graph.submit(set_all, out(data), 1).get();
      kill(getpid(), SIGKILL);
    });
  });
  const auto has_it_back = [survivor] { return ferry::call(survivor, shared_kibibytes) < kibibytes / 2; };
  for (int tries = 0; tries < 1000 && !has_it_back(); ++tries) std::this_thread::sleep_for(10ms);
  std::cout << has_it_back() << '\n';
}

void next_step(std::span<const long> from, std::span<long> to) {
  for (std::size_t i = 0; i < to.size(); ++i) to[i] = (from[i] + from[i + 1] + from[i + 2] + 1) % 1'000'003;
}

/// Each tile ends up right, or lost. Returns how many were lost.
int run_stencil_until(std::size_t tile, int steps) {
  constexpr std::size_t tiles = 8;
  std::vector<long> serial(tiles * tile + 2);
  std::vector<long> next = serial;
  ferry::graph graph;
  auto from = graph.array<long>(serial.size());
  auto to = graph.array<long>(serial.size());
  for (int step = 0; step < steps; ++step) {
    for (std::size_t k = 0; k < tiles; ++k) {
      const ferry::target where = ferry::targets().at((k + static_cast<std::size_t>(step)) % 3);
      graph.submit({.target = k % 2 == 0 ? where : ferry::target()}, next_step, in(from.slice(k * tile, tile + 2)),
                   out(to.slice(k * tile + 1, tile)));
    }
    next_step(serial, std::span(next).subspan(1, tiles * tile));
    std::swap(from, to);
    serial.swap(next);
  }
  int lost = 0;
  for (std::size_t k = 0; k < tiles; ++k) {
    try {
      const std::vector<long> found = graph.read(from.slice(k * tile + 1, tile));
      if (!std::equal(found.begin(), found.end(), &serial[k * tile + 1])) throw std::logic_error("stale data was read");
    } catch (const ferry::target_lost&) {
      ++lost;
    }
  }
  return lost;
}

/// The second argument is a seed, and the third a number of rounds. In each a graph runs in the host and another in a
/// target, while one of the targets is killed.
SCENARIO(graph_meets_random_kills) {
  std::mt19937 random(static_cast<unsigned>(std::stoul(argv[2])));
  const int rounds = std::stoi(argv[3]);
  int rounds_with_loss = 0;
  for (int round = 0; round < rounds; ++round) {
    const ferry::runtime runtime(argc, argv, {.targets = 3});
    const int victim = ferry::call(ferry::targets().at(random() % 3), getpid);
    const std::size_t tile = random() % 2 == 0 ? 10 : 5000;
    const int steps = tile == 10 ? 400 : 40;
    auto nested = ferry::async(ferry::targets().front(), run_stencil_until, tile, steps);
    std::thread killer([victim, delay = random() % 10'000] {
      usleep(static_cast<useconds_t>(delay));
      kill(victim, SIGKILL);
    });
    rounds_with_loss += run_stencil_until(tile, steps) != 0 ? 1 : 0;
    killer.join();
    try {
      nested.get();
    } catch (const ferry::target_lost&) {  // NOLINT(bugprone-empty-catch): it may have been the victim.
    }
  }
  std::cout << rounds << " rounds, " << rounds_with_loss << " with a loss\n";
}

void pause_on(std::span<long> values, int milliseconds) {
  std::this_thread::sleep_for(milliseconds * 1ms);
  set_all(values, 1);
}

/// A chain of three tasks that changes its target twice, a task beside it, a call that waits, and a copy.
SCENARIO(traced_job) {
  const ferry::runtime runtime(argc, argv, {.targets = 2});
  const std::vector<ferry::target> all = ferry::targets();
  ferry::graph graph;
  const auto chain = graph.array<long>("chain", 1 << 17);
  graph.submit({.target = all[0], .name = "first \"\\ \x1B[2J \xFF é"}, pause_on, out(chain), 20).get();
  graph.submit({.target = all[1], .name = "second"}, pause_on, inout(chain), 20);
  graph.submit({.target = all[0], .name = "beside"}, pause_on, out(graph.array<long>(1)), 1);
  graph.submit({.target = all[0]}, pause_on, inout(chain), 20);
  graph.wait();

  ferry::call(all[0], [other = all[1]] { ferry::call(other, [] { std::this_thread::sleep_for(20ms); }); });
  ferry::copy(std::vector<char>(1024), ferry::buffer<char>(all[1], 1024));
  if (argc < 3) return;
  for (const ferry::target device : ferry::targets(ferry::device::opencl)) {
    ferry::graph on_device({device});
    const auto data = on_device.array<long>(128);
    on_device.write(data, std::vector<long>(128));
    on_device.submit({.name = "on a device"}, [](std::span<const long> /*data*/) {}, in(data));
    ferry::call(device, support::same, 1);
  }
}

SCENARIO(graph_outlives_the_runtime) {
  std::unique_ptr<ferry::graph> graph;
  ferry::array<long> data;
  ferry::future<long> total;
  {
    const ferry::runtime runtime(argc, argv);
    graph = std::make_unique<ferry::graph>();
    data = graph->array<long>(4);
    for (int i = 0; i < 20; ++i) graph->submit(pause_on, inout(data), 1);
    total = graph->submit(add_up, in(data));
  }
  std::cout << total.get() << '\n';
  print_error_of([&] { graph->read(data); });
}

}  // namespace graph_scenarios
