// The loops of a graph on one GPU, with the default settings and so with their checks.
#include "measures.hpp"

#include <ferry/ferry.hpp>

#include <map>
#include <utility>

namespace bench {
namespace {

using ferry::view;

FERRY_KERNEL inline void relax(std::size_t i, std::size_t j, view<const double, 2> from, view<double, 2> to) {
  to(i, j) = 0.2 * (from(i, j) + from(i, j - 1) + from(i, j + 1) + from(i - 1, j) + from(i + 1, j));
}

FERRY_KERNEL inline void pull(std::size_t edge, view<const int, 2> ends, view<const double> x,
                              ferry::accumulator<double> force) {
  const int one = ends(edge, 0);
  const int other = ends(edge, 1);
  const double tension = stiffness * (x[other] - x[one]);
  force(one) += tension;
  force(other) -= tension;
}

std::vector<ferry::target> first_gpu() { return {ferry::targets(ferry::device::cuda).front()}; }

class stencil_loop {
 public:
  explicit stencil_loop(std::size_t side)
      : inside_({1, 1}, {side - 1, side - 1}),
        from_(graph_.array<double>("u", side, side)),
        to_(graph_.array<double>("next", side, side)) {}

  void run(std::size_t times) {
    for (std::size_t i = 0; i < times; ++i) {
      graph_.parallel_for(inside_, ferry::fn<relax>, ferry::around(from_, 1), to_);
      std::swap(from_, to_);
    }
    graph_.wait();
  }

 private:
  ferry::graph graph_{first_gpu()};
  ferry::range<2> inside_;
  ferry::array<double, 2> from_;
  ferry::array<double, 2> to_;
};

class mesh_loop {
 public:
  explicit mesh_loop(std::size_t side) : mesh_loop(side * side, mesh_edges(side)) {}

  void run(std::size_t times) {
    for (std::size_t i = 0; i < times; ++i) {
      graph_.parallel_for(ends_.extent(0), ferry::fn<pull>, ends_, ferry::through(x_, ends_),
                          ferry::through(force_, ends_));
    }
    graph_.wait();
  }

 private:
  mesh_loop(std::size_t nodes, const std::vector<int>& ends)
      : ends_(graph_.array<int>("ends", ends.size() / 2, 2)),
        x_(graph_.array<double>("x", nodes)),
        force_(graph_.array<double>("force", nodes)) {
    graph_.write(ends_, ends);
  }

  ferry::graph graph_{first_gpu()};
  ferry::array<int, 2> ends_;
  ferry::array<double> x_;
  ferry::array<double> force_;
};

/// The loop keeps its graph, and so its plan and its data on the GPU, from one measurement to the next.
template <class Loop>
double seconds_per_loop(const request& what, std::size_t loops_per_wait) {
  static std::map<std::size_t, Loop> by_size;
  Loop& loop = by_size.try_emplace(what.size, what.size).first->second;
  return seconds_each(what.count, [&] { loop.run(loops_per_wait); }) / static_cast<double>(loops_per_wait);
}

}  // namespace

double measure_graph_loops(const request& what) {
  if (what.measure == "graph_mesh") return seconds_per_loop<mesh_loop>(what, kernels_per_wait);
  if (what.measure == "graph_stencil") return seconds_per_loop<stencil_loop>(what, kernels_per_wait);
  return loops_per_step * seconds_per_loop<stencil_loop>(what, loops_per_step * steps_per_wait);
}

}  // namespace bench
