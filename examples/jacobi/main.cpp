// Laplace's equation on a square, by Jacobi's method. Usage: jacobi [SIDE]
#include "solver.hpp"

#include <cmath>
#include <cstdlib>
#include <iostream>
#include <vector>

int main(int argc, char** argv) try {
  const ferry::runtime runtime(argc, argv);
  const auto n = static_cast<std::size_t>(std::max(argc > 1 ? std::strtol(argv[1], nullptr, 10) : 48, 0L));
  if (n == 0) throw std::invalid_argument("Usage: jacobi [SIDE], where SIDE is a positive number");
  std::vector<ferry::target> members = ferry::targets();
  members.resize(std::min(members.size(), n));

  const ferry::global_array<double, 2> u(members, {n, n}, {.halo = 1});
  const ferry::global_array<double, 2> spare(members, {n, n}, {.halo = 1});
  const double tolerance = 1e-7 / static_cast<double>(n * n);
  const int steps = ferry::spmd(members, jacobi::solve, u, spare, tolerance, 10'000'000).front();

  std::vector<double> found(u.size());
  ferry::copy(u, found);
  double error = 0;
  for (std::size_t k = 0; k < found.size(); ++k) {
    const double miss = std::abs(found[k] - jacobi::exact(k / n + 1, k % n + 1, n));
    error = std::max(error, std::isnan(miss) ? HUGE_VAL : miss);
  }
  std::cout << steps << " steps on " << members.size() << " targets; largest error " << error << '\n';
  return error < 1e-6 ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return EXIT_FAILURE;
}
