#include "support/scenario.hpp"

#include <chrono>
#include <thread>

/// Target 1 copies to itself, and then to target 2 while that is busy.
void count_down(std::span<std::size_t> x) {
  for (int round = 0; round < 3; ++round) {
    ferry::parallel_for(x.size(), [=](std::size_t i) { x[i] = x.size() - i; });
  }
  ferry::sort(x);
}

SCENARIO(traced_kernels) {
  const ferry::runtime runtime(argc, argv);
  for (const ferry::device kind : {ferry::device::cpu, ferry::device::emulated}) {
    const ferry::target where = ferry::targets(kind).front();
    ferry::call(where, count_down, ferry::buffer<std::size_t>(where, 100'000));
  }
}

namespace traced {

using ferry::view;

FERRY_KERNEL inline void smooth(std::size_t i, view<const double> u, view<double> next) {
  next[i] = 1 + (u[i - 1] + u[i + 1]) / 2;
}

FERRY_KERNEL inline void gather_near(std::size_t i, view<const int, 2> from, view<const double> u, view<double> next) {
  next[i] = u[from(i, 0)] - u[from(i, 3)];
}

FERRY_KERNEL inline void gather_far(std::size_t i, view<const int, 2> from, view<const double> u, view<double> next) {
  next[i] = u[from(i, 0)] - u[from(i, 3)];
}

}  // namespace traced

/// A stencil, and a mesh in a good order and in a poor one.
SCENARIO(traced_loops) {
  const ferry::runtime runtime(argc, argv);
  constexpr std::size_t size = 100'000;
  ferry::graph graph(argc > 2 ? ferry::targets(ferry::device::emulated) : ferry::targets());
  auto u = graph.array<double>("u", size);
  auto next = graph.array<double>("next", size);
  for (int step = 0; step < 5; ++step) {
    graph.parallel_for(ferry::range(1, size - 1), ferry::fn<traced::smooth>, ferry::around(u, 1), next);
    std::swap(u, next);
  }

  const auto from = graph.array<int>("from", size, 4);
  const auto gather = [&](auto kernel, std::size_t stride) {
    std::vector<int> neighbours(from.size());
    for (std::size_t k = 0; k < neighbours.size(); ++k)
      neighbours[k] = static_cast<int>((k / 4 + k % 4 * stride) % size);
    graph.write(from, neighbours);
    graph.parallel_for(size, kernel, from, ferry::through(u, from), next);
  };
  gather(ferry::fn<traced::gather_near>, 1);
  gather(ferry::fn<traced::gather_far>, size / 4);
}

SCENARIO(copy_in_a_call) {
  const ferry::runtime runtime(argc, argv, {.targets = 2});
  const std::vector<ferry::target> all = ferry::targets();
  constexpr std::size_t size = std::size_t{4} << 20U;
  const auto copy_to = [](ferry::target where) {
    ferry::copy(std::vector<char>(size), ferry::buffer<char>(where, size));
  };
  ferry::call(all[0], copy_to, all[0]);
  ferry::future<void> busy = ferry::async(all[1], [] { std::this_thread::sleep_for(std::chrono::milliseconds(100)); });
  ferry::call(all[0], copy_to, all[1]);
  busy.get();
}
