// The loops over grids and meshes that are measured, as a user of ferry writes them.
#pragma once

#include "problems.hpp"

#include <ferry/ferry.hpp>

#include <cmath>
#include <utility>

namespace bench {

using ferry::fn;
using ferry::view;
using std::size_t;

FERRY_KERNEL inline void relax(size_t i, size_t j, view<const double, 2> u, view<double, 2> next) {
  next(i, j) = 0.25 * (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1));
}

FERRY_KERNEL inline double change_at(size_t i, size_t j, view<const double, 2> before, view<const double, 2> after) {
  return std::abs(after(i, j) - before(i, j));
}

/// Two grids of `side` x `side` cells.
struct grids {
  grids(size_t side, ferry::graph& of)
      : graph(of),
        u(of.array<double>(side, side)),
        next(of.array<double>(side, side)),
        inside({1, 1}, {side - 1, side - 1}) {}

  void step() {
    graph.parallel_for(inside, fn<relax>, ferry::around(u, 1), next);
    std::swap(u, next);
  }

  double largest_change() { return graph.parallel_reduce(inside, 0.0, ferry::maximum{}, fn<change_at>, next, u).get(); }

  ferry::graph& graph;
  ferry::array<double, 2> u;
  ferry::array<double, 2> next;
  ferry::range<2> inside;
};

FERRY_KERNEL inline void pull(size_t edge, view<const int, 2> ends, view<const double> x,
                              ferry::accumulator<double> force) {
  const double tension = stiffness * (x[ends(edge, 1)] - x[ends(edge, 0)]);
  force(ends(edge, 0)) += tension;
  force(ends(edge, 1)) -= tension;
}

FERRY_KERNEL inline void push(size_t cell, view<const int, 2> nodes, view<const double> x,
                              ferry::accumulator<double> force) {
  double sum = 0;
  for (size_t corner = 0; corner < 8; ++corner) sum += x[nodes(cell, corner)];
  for (size_t corner = 0; corner < 8; ++corner) force(nodes(cell, corner)) += stiffness * sum;
}

/// Making it runs the loop once, and checks the result.
template <mesh (*Make)(size_t), auto Kernel>
class forces {
 public:
  forces(size_t side, ferry::graph& graph) : graph_(graph), mesh_(Make(side)) {
    write_mesh();
    step();
    expect_forces(mesh_, graph.read(force_));
  }

  void write_mesh() { graph_.write(nodes_of_, mesh_.nodes_of); }

  /// Another kernel has the same footprints.
  template <auto Run = Kernel>
  ferry::future<void> step() {
    return graph_.parallel_for(mesh_.elements(), fn<Run>, nodes_of_, ferry::through(x_, nodes_of_),
                               ferry::through(force_, nodes_of_));
  }

 private:
  ferry::graph& graph_;
  mesh mesh_;
  ferry::array<int, 2> nodes_of_ = graph_.array<int>(mesh_.elements(), mesh_.corners);
  ferry::array<double> x_ = graph_.array(start_values(mesh_.nodes));
  ferry::array<double> force_ = graph_.array<double>(mesh_.nodes);
};

using edge_forces = forces<edges_of_cube, pull>;
using hexahedron_forces = forces<hexahedra_of_cube, push>;

}  // namespace bench
