// The Sedov blast of serial.cpp, on all cores, GPUs and nodes.
#include "blast.hpp"

#include <ferry/ferry.hpp>

#include <algorithm>
#include <iostream>

namespace {

using ferry::view;

FERRY_INLINE corners gather(view<const node> nodes, view<const unsigned, 2> mesh, std::size_t z, vec3 node::* field) {
  corners values;
  for (std::size_t c = 0; c < 8; ++c) values[c] = nodes[mesh(z, c)].*field;
  return values;
}

/// Returns the longest step that this zone can bear.
FERRY_KERNEL inline double add_up_forces(std::size_t z, view<zone> zones, view<const unsigned, 2> mesh,
                                         view<const node> nodes, ferry::accumulator<double, 2> forces, double dt) {
  const corners positions = gather(nodes, mesh, z, &node::position);
  const corners velocities = gather(nodes, mesh, z, &node::velocity);
  const double longest_step = push_corners(zones[z], positions, velocities, dt);
  for (std::size_t c = 0; c < 8; ++c) {
    for (std::size_t axis = 0; axis < 3; ++axis) forces(mesh(z, c), axis) += zones[z].forces[c][axis];
  }
  return longest_step;
}

FERRY_KERNEL inline void move_nodes(std::size_t n, view<node> nodes, view<double, 2> forces, double dt) {
  move_node(nodes[n], {forces(n, 0), forces(n, 1), forces(n, 2)}, dt);
  for (std::size_t axis = 0; axis < 3; ++axis) forces(n, axis) = 0;
}

FERRY_KERNEL inline void update_energies(std::size_t z, view<zone> zones, view<const unsigned, 2> mesh,
                                         view<const node> nodes) {
  const double work = dot(zones[z].forces, gather(nodes, mesh, z, &node::last_move));
  zones[z].energy -= work / zones[z].mass;
}

}  // namespace

int main(int argc, char** argv) try {
  const ferry::runtime runtime(argc, argv);
  blast state = set_off_blast(argc, argv);
  ferry::graph graph(ferry::all_targets());
  const auto zones = graph.array<zone>("zones", state.zones.size());
  const auto mesh = graph.array<unsigned>("mesh", state.zones.size(), 8);
  const auto nodes = graph.array<node>("nodes", state.nodes.size());
  const auto forces = graph.array<double>("forces", state.nodes.size(), 3);
  graph.write(zones, state.zones);
  graph.write(mesh, state.mesh);
  graph.write(nodes, state.nodes);
  while (state.clock.is_running()) {
    auto longest = graph.parallel_reduce(zones.size(), 1.0, std::ranges::min, ferry::fn<add_up_forces>, zones, mesh,
                                         ferry::through(nodes, mesh), ferry::through(forces, mesh), state.clock.dt());
    graph.parallel_for(nodes.size(), ferry::fn<move_nodes>, nodes, forces, state.clock.dt());
    graph.parallel_for(zones.size(), ferry::fn<update_energies>, zones, mesh, ferry::through(nodes, mesh));
    state.clock.advance(longest.get());
  }
  print_outcome({graph.read(zones), state.mesh, graph.read(nodes), state.clock});
} catch (const std::exception& failure) {
  std::cerr << "sedov: " << failure.what() << '\n';
  return 1;
}
