// The Sedov blast as ferry tasks, on all GPUs, or on all CPU targets where there is none.
#include "blast.hpp"

#include <ferry/ferry.hpp>

#include <algorithm>
#include <iostream>

template <class T>
using planes_of = ferry::tile<T, 3>;

template <class T>
ferry::shape<3> shape_of(planes_of<T> part) {
  return {part.extent(0), part.extent(1), part.extent(2)};
}

double find_forces(planes_of<const zone> zones, planes_of<const node> nodes, planes_of<corners> forces, double dt) {
  const auto shorter = [] FERRY_KERNEL(double a, double b) { return b < a ? b : a; };
  return ferry::parallel_reduce(shape_of(zones), 1.0, shorter,
                                [=] FERRY_KERNEL(std::size_t i, std::size_t j, std::size_t k) {
                                  return push_corners(zones(i, j, k), nodes, {i, j, k}, dt, forces(i, j, k));
                                });
}

/// The serial code's zones add to their nodes. Here a node collects from its zones, in the same order.
FERRY_KERNEL inline vec3 force_on(place of_node, planes_of<const corners> forces) {
  vec3 sum;
  for (std::size_t c = 8; c-- > 0;) {
    const place offset = place{}.corner(c);
    const place at{of_node.i - offset.i, of_node.j - offset.j, of_node.k - offset.k};  // Below 0 it wraps round.
    if (at.i < forces.extent(0) && at.j < forces.extent(1) && at.k < forces.extent(2))
      sum += forces(at.i, at.j, at.k)[c];
  }
  return sum;
}

/// `forces` starts one plane below `nodes`, unless `first` is the mesh's first.
void move_nodes(planes_of<node> nodes, planes_of<const corners> forces, std::size_t first, double dt) {
  const std::size_t below = first > 0 ? 1 : 0;
  ferry::parallel_for(shape_of(nodes), [=] FERRY_KERNEL(std::size_t i, std::size_t j, std::size_t k) {
    move_node(nodes(i, j, k), {first + i, j, k}, force_on({below + i, j, k}, forces), dt);
  });
}

void update_energies(planes_of<zone> zones, planes_of<const node> nodes, planes_of<const corners> forces) {
  ferry::parallel_for(shape_of(zones), [=] FERRY_KERNEL(std::size_t i, std::size_t j, std::size_t k) {
    pay_for_work(zones(i, j, k), nodes, {i, j, k}, forces(i, j, k));
  });
}

namespace {

/// The planes of one task.
struct layer {
  ferry::task_options where;
  std::size_t first;
  std::size_t end;
};

/// Each target gets a slab of planes. Its outer two are tasks of their own that go first, so that they travel to the
/// neighbours while the inside is computed.
std::vector<layer> layers_of(std::size_t planes, const std::vector<ferry::target>& targets) {
  const std::size_t slabs = std::min(targets.size(), planes / 3);
  std::vector<layer> layers;
  for (std::size_t s = 0; s < slabs; ++s) {
    const std::size_t first = s * planes / slabs;
    const std::size_t end = (s + 1) * planes / slabs;
    const std::size_t inner_first = s > 0 ? first + 1 : first;
    const std::size_t inner_end = s + 1 < slabs ? end - 1 : end;
    if (first < inner_first) layers.push_back({{.target = targets[s], .priority = 1}, first, inner_first});
    if (inner_end < end) layers.push_back({{.target = targets[s], .priority = 1}, inner_end, end});
    layers.push_back({{.target = targets[s]}, inner_first, inner_end});
  }
  return layers;
}

template <class T>
ferry::array<T, 3> planes(const ferry::array<T, 3>& whole, std::size_t first, std::size_t end) {
  return whole.slice({first, 0, 0}, {end - first, whole.extent(1), whole.extent(2)});
}

void run_to_the_end(blast& state, const std::vector<ferry::target>& targets) {
  const std::size_t n = state.zones.side;
  ferry::graph graph(targets);
  const auto nodes = graph.array<node>("nodes", n + 1, n + 1, n + 1);
  const auto zones = graph.array<zone>("zones", n, n, n);
  const auto forces = graph.array<corners>("forces", n, n, n);
  graph.write(nodes, state.nodes.values);
  graph.write(zones, state.zones.values);

  const std::vector<layer> layers = layers_of(n, targets);
  while (state.clock.is_running()) {
    const double dt = state.clock.dt();
    std::vector<ferry::future<double>> limits;
    limits.reserve(layers.size());
    for (const auto& [where, first, end] : layers) {
      limits.push_back(graph.submit(where, find_forces, ferry::in(planes(zones, first, end)),
                                    ferry::in(planes(nodes, first, end + 1)), ferry::out(planes(forces, first, end)),
                                    dt));
    }
    for (const auto& [where, first, end] : layers) {
      graph.submit(where, move_nodes, ferry::inout(planes(nodes, first, end == n ? n + 1 : end)),
                   ferry::in(planes(forces, first > 0 ? first - 1 : 0, end)), first, dt);
    }
    for (const auto& [where, first, end] : layers) {
      graph.submit(where, update_energies, ferry::inout(planes(zones, first, end)),
                   ferry::in(planes(nodes, first, end + 1)), ferry::in(planes(forces, first, end)));
    }
    // The targets have the rest of this step to do while the next is submitted.
    state.clock.advance(std::ranges::min(ferry::when_all(std::move(limits)).get()));
  }
  graph.read(nodes, state.nodes.values);
  graph.read(zones, state.zones.values);
}

}  // namespace

int main(int argc, char** argv) try {
  const ferry::runtime runtime(argc, argv);
  const std::vector<ferry::target> gpus = ferry::targets(ferry::device::cuda);
  blast state = set_off_blast(argc, argv);
  run_to_the_end(state, gpus.empty() ? ferry::targets() : gpus);
  print_outcome(state);
} catch (const std::exception& failure) {
  std::cerr << "sedov: " << failure.what() << '\n';
  return 1;
}
