// The graph that all task runtimes are timed on: rows of cells, each computed from three cells of the row before.
// A request's count is the number of tasks, and its size the iterations of work in each.
#pragma once

#include "../measurement_server.hpp"

#include <chrono>
#include <cstddef>

namespace bench {

inline constexpr std::size_t stencil_width = 16;

struct alignas(64) cell {
  double value;
};

/// A chain of multiplications and additions. Unlike a wait for the clock, it needs its core for all of its time.
[[gnu::noinline]] inline double work(double start, std::size_t iterations) {
  for (std::size_t i = 0; i < iterations; ++i) start = start * 0.5 + 1;
  return start;
}

template <class Action>
double seconds_for(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// `run(rows, iterations)` submits that many rows, and waits for them.
template <class Run>
double seconds_per_task(const request& wanted, std::size_t width, const Run& run) {
  const std::size_t rows = wanted.count / width;
  return seconds_for([&] { run(rows, wanted.size); }) / static_cast<double>(rows * width);
}

}  // namespace bench
