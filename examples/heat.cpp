// Heat spreading over a plate whose top edge is hot: one loop that splits itself over all targets. The result is
// checked against the serial loop's.
#include <ferry/ferry.hpp>

#include <chrono>
#include <cstdio>
#include <utility>
#include <vector>

namespace {

using std::size_t;

constexpr size_t n = 1024;
constexpr int steps = 1000;

/// A hot top edge, and a pattern below so that heat flows everywhere from the first step.
std::vector<double> initial_plate() {
  std::vector<double> plate(n * n);
  for (size_t k = 0; k < plate.size(); ++k) plate[k] = k < n ? 100.0 : static_cast<double>(k % 41);
  return plate;
}

std::vector<double> solve_serially(const std::vector<double>& plate) {
  std::vector<double> u = plate;
  std::vector<double> next = plate;
  for (int step = 0; step < steps; ++step) {
    for (size_t row = n; row < n * (n - 1); row += n) {
      for (size_t k = row + 1; k < row + n - 1; ++k) next[k] = 0.25 * (u[k - n] + u[k + n] + u[k - 1] + u[k + 1]);
    }
    std::swap(u, next);
  }
  return u;
}

FERRY_KERNEL inline void relax(size_t i, size_t j, ferry::view<const double, 2> u, ferry::view<double, 2> next) {
  next(i, j) = 0.25 * (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1));
}

std::vector<double> solve(const std::vector<double>& plate) {
  ferry::graph graph(ferry::all_targets());
  auto u = graph.array<double>("u", n, n);
  auto next = graph.array<double>("next", n, n);
  graph.write(u, plate);
  graph.write(next, plate);
  for (int step = 0; step < steps; ++step) {
    graph.parallel_for(ferry::range<2>({1, 1}, {n - 1, n - 1}), ferry::fn<relax>, ferry::around(u, 1), next);
    std::swap(u, next);
  }
  return graph.read(u);
}

std::vector<double> timed(const char* label, std::vector<double> (*solver)(const std::vector<double>&)) {
  const auto start = std::chrono::steady_clock::now();
  std::vector<double> plate = solver(initial_plate());
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  std::printf("  %-12s %.2f s\n", label, elapsed.count());
  return plate;
}

}  // namespace

int main(int argc, char** argv) {
  const ferry::runtime runtime(argc, argv);
  std::printf("Heat on a %zu x %zu plate, %d steps, %zu targets\n", n, n, steps, ferry::all_targets().size());
  const std::vector<double> serial = timed("serial", solve_serially);
  const std::vector<double> parallel = timed("with ferry", solve);
  std::puts(parallel == serial ? "The results are identical." : "The results DIFFER.");
  return parallel == serial ? 0 : 1;
}
