// Runs a tiled matrix product, Cholesky or LU factorisation on all targets, and checks it with plain loops.
#include "algorithms.hpp"

#include <charconv>
#include <chrono>
#include <cmath>
#include <iostream>
#include <limits>
#include <map>
#include <random>
#include <string_view>

namespace {

using numbers = std::vector<double>;

/// HPL's bound on a residual, in units of the rounding error that the sizes explain.
constexpr double largest_residual = 16;
constexpr double epsilon = std::numeric_limits<double>::epsilon() / 2;

struct problem {
  ferry::graph& graph;
  std::size_t n;
  std::size_t tile_size;
};

numbers random_numbers(std::size_t count) {
  static std::mt19937_64 random;
  std::uniform_real_distribution<double> uniform(-0.5, 0.5);
  numbers drawn(count);
  for (double& each : drawn) each = uniform(random);
  return drawn;
}

/// Of a vector, the largest magnitude. Any NaN makes it NaN.
double norm_of(const numbers& x) {
  double largest = 0;
  for (const double each : x) largest = std::isnan(each) || std::abs(each) > largest ? std::abs(each) : largest;
  return largest;
}

/// Of a matrix, the largest sum of magnitudes in a row.
double norm_of(const numbers& a, std::size_t n) {
  numbers row_sums(n);
  for (std::size_t i = 0; i < a.size(); ++i) row_sums[i % n] += std::abs(a[i]);
  return norm_of(row_sums);
}

numbers times(const numbers& a, const numbers& x) {
  numbers y(x.size());
  for (std::size_t i = 0; i < a.size(); ++i) y[i % x.size()] += a[i] * x[i / x.size()];
  return y;
}

double distance_of(numbers x, const numbers& y) {
  for (std::size_t i = 0; i < x.size(); ++i) x[i] -= y[i];
  return norm_of(x);
}

/// HPL's measure of how well `x` solves `a x = b`.
double residual_of(const numbers& a, const numbers& x, const numbers& b) {
  const double scale = (norm_of(a, x.size()) * norm_of(x) + norm_of(b)) * static_cast<double>(x.size());
  return distance_of(times(a, x), b) / (epsilon * scale);
}

tiled::matrix matrix_of(const problem& task, std::string_view name, const numbers& values) {
  tiled::matrix made(task.graph, name, task.n, task.tile_size);
  task.graph.write(made.elements, values);
  return made;
}

template <class Submit>
void run_and_time(const problem& task, double operations_per_cube, Submit submit) {
  const auto start = std::chrono::steady_clock::now();
  submit();
  task.graph.wait();
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  std::cout << operations_per_cube * std::pow(task.n, 3) / took.count() / 1e9 << " Gflop/s, ";
}

double check_product(const problem& task) {
  const numbers a = random_numbers(task.n * task.n);
  const numbers b = random_numbers(task.n * task.n);
  const tiled::matrix left = matrix_of(task, "a", a);
  const tiled::matrix right = matrix_of(task, "b", b);
  const tiled::matrix product(task.graph, "c", task.n, task.tile_size);
  run_and_time(task, 2, [&] { tiled::multiply(task.graph, left, right, product); });

  const numbers x = random_numbers(task.n);
  const double scale = norm_of(a, task.n) * norm_of(b, task.n) * norm_of(x) * static_cast<double>(task.n);
  return distance_of(times(task.graph.read(product.elements), x), times(a, times(b, x))) / (epsilon * scale);
}

double check_cholesky(const problem& task) {
  const std::size_t n = task.n;
  numbers a = random_numbers(n * n);
  for (std::size_t j = 0; j < n; ++j) {
    for (std::size_t i = 0; i < j; ++i) a[j * n + i] = a[i * n + j];
    a[j * n + j] += static_cast<double>(n);
  }
  const tiled::matrix factored = matrix_of(task, "a", a);
  run_and_time(task, 1.0 / 3, [&] { tiled::cholesky(task.graph, factored); });

  const numbers l = task.graph.read(factored.elements);
  const numbers b = random_numbers(n);
  numbers x = b;
  for (std::size_t j = 0; j < n; ++j) {
    x[j] /= l[j * n + j];
    for (std::size_t i = j + 1; i < n; ++i) x[i] -= l[j * n + i] * x[j];
  }
  for (std::size_t j = n; j-- != 0;) {
    for (std::size_t i = j + 1; i < n; ++i) x[j] -= l[j * n + i] * x[i];
    x[j] /= l[j * n + j];
  }
  return residual_of(a, x, b);
}

double check_lu(const problem& task) {
  const std::size_t n = task.n;
  const numbers a = random_numbers(n * n);
  const tiled::matrix factored = matrix_of(task, "a", a);
  const ferry::array<int> pivots = task.graph.array<int>("pivots", n);
  run_and_time(task, 2.0 / 3, [&] { tiled::lu(task.graph, factored, pivots); });

  const numbers lu = task.graph.read(factored.elements);
  const std::vector<int> swaps = task.graph.read(pivots);
  const numbers b = random_numbers(n);
  numbers x = b;
  for (std::size_t i = 0; i < n; ++i)
    std::swap(x[i], x.at(i - i % task.tile_size + static_cast<std::size_t>(swaps[i]) - 1));
  for (std::size_t j = 0; j < n; ++j) {
    for (std::size_t i = j + 1; i < n; ++i) x[i] -= lu[j * n + i] * x[j];
  }
  for (std::size_t j = n; j-- != 0;) {
    x[j] /= lu[j * n + j];
    for (std::size_t i = 0; i < j; ++i) x[i] -= lu[j * n + i] * x[j];
  }
  return residual_of(a, x, b);
}

/// 0 if it is not a number.
std::size_t as_size(std::string_view text) {
  std::size_t size = 0;
  return std::from_chars(text.data(), text.data() + text.size(), size).ptr == text.data() + text.size() ? size : 0;
}

}  // namespace

int main(int argc, char** argv) {
  const ferry::runtime runtime(argc, argv);
  const std::map<std::string_view, double (*)(const problem&)> checks{
      {"product", check_product}, {"cholesky", check_cholesky}, {"lu", check_lu}};
  const std::size_t n = argc > 2 ? as_size(argv[2]) : 2000;
  const std::size_t tile_size = argc > 3 ? as_size(argv[3]) : (n + 7) / 8;
  if (argc < 2 || argc > 4 || !checks.contains(argv[1]) || n == 0 || tile_size == 0) {
    std::cerr << "Usage: tiled product|cholesky|lu [ORDER [TILE_SIZE]]\n";
    return 2;
  }

  ferry::graph graph(tiled::usable_targets());
  const double residual = checks.at(argv[1])({graph, n, tile_size});
  std::cout << "residual " << residual << (residual < largest_residual ? ": passed\n" : ": FAILED\n");
  return residual < largest_residual ? 0 : 1;
}
