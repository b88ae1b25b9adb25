#include "support/scenario.hpp"

#include <unistd.h>

#include <csignal>
#include <functional>
#include <random>
#include <thread>

namespace loop_scenarios {

using ferry::fn;
using ferry::view;
using std::size_t;

constexpr size_t ring_size = 24'000;

void link_to_next(size_t i, view<int> next) { next[i] = static_cast<int>((i + 1) % ring_size); }
void clear_element(size_t i, view<long> values) { values[i] = 0; }
long element_of(size_t i, view<const long> values) { return values[i]; }

void pass_on(size_t i, view<const int> next, view<const long> from, ferry::accumulator<long> to) {
  to(next[i]) += from[i] + 1;
}

/// Each step adds 1 to all elements of a ring. Returns whether a loss has reached the result, which is right otherwise.
bool loses_the_ring(ferry::graph& graph, long steps) {
  const auto next = graph.array<int>(ring_size);
  auto from = graph.array<long>(ring_size);
  auto to = graph.array<long>(ring_size);
  graph.parallel_for(ring_size, fn<link_to_next>, ferry::out(next));
  for (long step = 0; step < steps; ++step) {
    graph.parallel_for(ring_size, fn<clear_element>, ferry::out(to));
    graph.parallel_for(ring_size, fn<pass_on>, next, from, ferry::through(to, next));
    std::swap(from, to);
  }
  try {
    const long sum = graph.parallel_reduce(ring_size, 0L, std::plus<>{}, fn<element_of>, from).get();
    if (sum != steps * long{ring_size}) throw std::logic_error("stale data was read");
    return false;
  } catch (const ferry::target_lost&) {
    return true;
  }
}

void collect_losses(ferry::graph& graph) {
  for (bool has_more = true; has_more;) {
    try {
      graph.wait();
      has_more = false;
    } catch (const ferry::target_lost&) {  // NOLINT(bugprone-empty-catch): they are expected.
    }
  }
}

/// The second argument is a seed, and the third a number of rounds. In each, a target is killed during a time loop.
SCENARIO(loops_meet_random_kills) {
  std::mt19937 random(static_cast<unsigned>(std::stoul(argv[2])));
  const int rounds = std::stoi(argv[3]);
  int rounds_with_loss = 0;
  for (int round = 0; round < rounds; ++round) {
    const ferry::runtime runtime(argc, argv, {.targets = 3});
    const ferry::target victim = ferry::targets().at(random() % 3);
    ferry::graph graph;
    std::thread killer([process = ferry::call(victim, getpid), delay = random() % 30'000] {
      usleep(static_cast<useconds_t>(delay));
      kill(process, SIGKILL);
    });
    rounds_with_loss += loses_the_ring(graph, 40) ? 1 : 0;
    killer.join();
    try {
      ferry::call(victim, pause);
    } catch (const ferry::target_lost&) {  // NOLINT(bugprone-empty-catch): now the host knows of it.
    }
    if (loses_the_ring(graph, 2)) throw std::logic_error("a later loop went to the dead target");
    collect_losses(graph);
  }
  std::cout << rounds << " rounds, " << rounds_with_loss << " with a loss\n";
}

}  // namespace loop_scenarios
