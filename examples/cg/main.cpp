// Conjugate gradients on a symmetric positive definite matrix. Usage: cg [FILE.mtx]
// With no file it takes a Laplacian. The right-hand side is made from a known solution.
#include "matrix_market.hpp"
#include "solver.hpp"

#include <cmath>
#include <cstdlib>
#include <iostream>

namespace {

constexpr std::size_t side = 24;

double known_solution(std::size_t i) { return 1 + static_cast<double>(i % 7) / 7; }

struct outcome {
  int steps;
  double error;
};

outcome solve_own_rows(ferry::team team, const std::string& path, const ferry::global_span<double>& direction) {
  const std::size_t count = direction.local().size();
  const std::size_t first = count != 0 ? direction.global_index(0) : 0;
  const std::vector<cg::entry> entries =
      path.empty() ? cg::laplacian(side, first, count) : cg::matrix_market(path).read_rows(first, count);
  std::vector<double> b(count);
  for (const cg::entry& each : entries) b[each.row - first] += each.value * known_solution(each.column);

  std::vector<double> x(count);
  const int steps = cg::solve(team, cg::sparse_rows(first, count, entries), b, x, direction, 1e-14, 100'000);
  double squares = 0;
  for (std::size_t i = 0; i < count; ++i) squares += std::pow(x[i] - known_solution(first + i), 2);
  return {steps, std::sqrt(team.allreduce(squares, std::plus<>{}) / static_cast<double>(direction.size()))};
}

}  // namespace

int main(int argc, char** argv) try {
  const ferry::runtime runtime(argc, argv);
  const std::string path = argc > 1 ? argv[1] : "";
  const std::size_t size = path.empty() ? side * side * side : cg::matrix_market(path).size();
  const ferry::global_array<double> direction(ferry::targets(), size);
  const auto [steps, error] = ferry::spmd(ferry::targets(), solve_own_rows, path, direction).front();
  std::cout << size << " unknowns, " << steps << " steps; root-mean-square error " << error << '\n';
  if (error < 1e-4) return EXIT_SUCCESS;
  throw std::runtime_error("that is no solution. The matrix must be symmetric, positive definite and well conditioned");
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return EXIT_FAILURE;
}
