// A tiled stencil as a graph of tasks.
#include <ferry/ferry.hpp>

#include <functional>
#include <iostream>
#include <span>
#include <utility>

void smooth(std::span<const double> from, std::span<double> to) {  // knows nothing of ferry
  for (std::size_t i = 0; i < to.size(); ++i) to[i] = (from[i] + 2 * from[i + 1] + from[i + 2]) / 4;
}

void add_up(std::span<const double> values, std::span<double> total) {
  for (const double each : values) total[0] += each;
}

int main(int argc, char** argv) {
  const ferry::runtime runtime(argc, argv);
  const std::size_t tile = 500;
  const std::size_t n = 8 * tile;

  ferry::graph graph;
  ferry::array<double> a = graph.array<double>("a", n + 2);  // zeroed
  ferry::array<double> b = graph.array<double>("b", n + 2);
  graph.write(a.slice(n / 2, 1), {1024});

  for (int step = 0; step < 20; ++step) {
    for (std::size_t i = 0; i < n; i += tile) {
      graph.submit(smooth, ferry::in(a.slice(i, tile + 2)), ferry::out(b.slice(i + 1, tile)));
    }
    std::swap(a, b);
  }

  const ferry::array<double> total = graph.array<double>("total", 1);
  for (std::size_t i = 0; i < n; i += tile) {
    graph.submit(add_up, ferry::in(a.slice(i + 1, tile)), ferry::reduction(total, 0.0, std::plus<>{}));
  }
  std::cout << graph.read(total)[0] << '\n';  // 1024
}
