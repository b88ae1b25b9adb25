// ferry's side of the times of a graph's loops. A request's size is the side of a square or a cube, or a count.
#include "../ferry_calls.hpp"
#include "solvers.hpp"

namespace {

using bench::request;

/// On two ranks the host computes too, so that they are those of the baseline.
std::vector<ferry::target> workers() {
  std::vector<ferry::target> all = ferry::targets();
  if (all.size() == 1) all.insert(all.begin(), ferry::host());
  return all;
}

/// As `seconds_each`, for a stream of loops.
template <class Step>
double seconds_per_step(ferry::graph& graph, std::size_t count, const Step& step) {
  const auto run = [&](std::size_t steps) {
    for (std::size_t i = 0; i < steps; ++i) step();
    graph.wait();
  };
  run(count / 4 + 1);
  return bench::seconds_of([&] { run(count); }) / static_cast<double>(count);
}

/// Both sides take new memory for each round, since how its pages fall into the caches changes the time.
double time_stencil(ferry::graph& graph, const request& asked) {
  bench::grids on(asked.size, graph);
  const std::vector<double> start = bench::start_values(on.u.size());
  for (const auto& each : {on.u, on.next}) graph.write(each, start);
  on.step();  // With the warm-up's, the first run in each direction.
  return seconds_per_step(graph, asked.count, [&] { on.step(); });
}

double time_jacobi(ferry::graph& graph, const request& asked) {
  bench::grids small(10, graph);
  bench::solve_jacobi(small, 1e-12, 10'000);
  bench::expect(std::abs(graph.read(small.u)[11] - jacobi::exact(1, 1, 8)) < 1e-9);

  bench::grids on(asked.size + 2, graph);
  const auto solve = [&] { bench::solve_jacobi(on, 0, static_cast<int>(asked.count)); };
  solve();
  return bench::seconds_of(solve) / static_cast<double>(asked.count);
}

FERRY_KERNEL inline void do_nothing(std::size_t /*i*/, ferry::view<double> /*unchanged*/) {}

double time_empty_loop(ferry::graph& graph, const request& asked) {
  const auto data = graph.array<double>(asked.size);
  return seconds_per_step(graph, asked.count, [&] { graph.parallel_for(asked.size, ferry::fn<do_nothing>, data); });
}

FERRY_KERNEL inline void touch_nothing(std::size_t /*element*/, ferry::view<const int, 2> /*nodes*/,
                                       ferry::view<const double> /*x*/, ferry::accumulator<double> /*force*/) {}

/// How much longer a loop takes after a write of its index array. That run is checked, so this needs FERRY_CHECK=all,
/// and a kernel whose check is short beside the difference.
template <class Forces>
double time_footprints(ferry::graph& graph, Forces& forces) {
  const auto run = [&] { forces.template step<touch_nothing>().get(); };
  forces.write_mesh();
  graph.wait();
  const double first = bench::seconds_of(run);
  return first - bench::seconds_of(run);
}

template <class Forces>
double time_forces(ferry::graph& graph, bench::by_size<Forces>& meshes, const request& asked) {
  Forces& forces = meshes.at(asked.size, graph);
  if (asked.measure.ends_with("_footprints")) return time_footprints(graph, forces);
  return seconds_per_step(graph, asked.count, [&] { forces.step(); });
}

}  // namespace

int main(int argc, char** argv) {
  const ferry::runtime runtime(argc, argv);
  ferry::graph graph(workers());
  bench::by_size<bench::edge_forces> edges;
  bench::by_size<bench::hexahedron_forces> hexahedra;
  bench::by_size<bench::cg_solver> solvers;
  bench::announce_job();
  bench::serve([&](const request& asked) {
    if (asked.measure == "stencil") return time_stencil(graph, asked);
    if (asked.measure == "jacobi") return time_jacobi(graph, asked);
    if (asked.measure == "empty") return time_empty_loop(graph, asked);
    if (asked.measure.starts_with("edges")) return time_forces(graph, edges, asked);
    if (asked.measure.starts_with("hexahedra")) return time_forces(graph, hexahedra, asked);
    if (asked.measure == "cg") return solvers.at(asked.size, graph).time();
    throw std::invalid_argument("no such measure: " + asked.measure);
  });
}
