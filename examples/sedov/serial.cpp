// The Sedov blast on one core: the code that the manual's tutorial gives to `ferry advise`.
#include "blast.hpp"

#include <algorithm>
#include <iostream>

namespace {

/// Returns the longest step that all zones can bear.
double add_up_forces(const blast& state, grid<corners>& corner_forces, grid<vec3>& node_forces) {
  const auto& [nodes, zones, clock] = state;
  double longest_step = 1;
  for (std::size_t i = 0; i < zones.side; ++i) {
    for (std::size_t j = 0; j < zones.side; ++j) {
      for (std::size_t k = 0; k < zones.side; ++k) {
        corners& forces = corner_forces(i, j, k);
        longest_step = std::min(longest_step, push_corners(zones(i, j, k), nodes, {i, j, k}, clock.dt(), forces));
        for (std::size_t c = 0; c < forces.size(); ++c) {
          const place at = place{i, j, k}.corner(c);
          node_forces(at.i, at.j, at.k) += forces[c];
        }
      }
    }
  }
  return longest_step;
}

void move_nodes(grid<node>& nodes, grid<vec3>& node_forces, double dt) {
  for (std::size_t i = 0; i < nodes.side; ++i) {
    for (std::size_t j = 0; j < nodes.side; ++j) {
      for (std::size_t k = 0; k < nodes.side; ++k) {
        move_node(nodes(i, j, k), {i, j, k}, node_forces(i, j, k), dt);
        node_forces(i, j, k) = {};
      }
    }
  }
}

void update_energies(grid<zone>& zones, const grid<node>& nodes, const grid<corners>& corner_forces) {
  for (std::size_t i = 0; i < zones.side; ++i) {
    for (std::size_t j = 0; j < zones.side; ++j) {
      for (std::size_t k = 0; k < zones.side; ++k)
        pay_for_work(zones(i, j, k), nodes, {i, j, k}, corner_forces(i, j, k));
    }
  }
}

}  // namespace

int main(int argc, char** argv) try {
  blast state = set_off_blast(argc, argv);
  grid<corners> corner_forces(state.zones.side);
  grid<vec3> node_forces(state.nodes.side);
  while (state.clock.is_running()) {
    const double longest_step = add_up_forces(state, corner_forces, node_forces);
    move_nodes(state.nodes, node_forces, state.clock.dt());
    update_energies(state.zones, state.nodes, corner_forces);
    state.clock.advance(longest_step);
  }
  print_outcome(state);
} catch (const std::exception& failure) {
  std::cerr << "sedov: " << failure.what() << '\n';
  return 1;
}
