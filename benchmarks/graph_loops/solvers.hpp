// Jacobi and CG as loops of a graph. They pass over their data as often as their baselines do.
#pragma once

#include "../../examples/jacobi/stencil.hpp"
#include "loops.hpp"

#include <functional>

namespace bench {

inline void set_start(size_t i, size_t j, view<double, 2> u) {
  const size_t n = u.extent(0) - 2;
  u(i, j) = i == 0 || i == n + 1 || j == 0 || j == n + 1 ? jacobi::exact(i, j, n) : 0;
}

inline void solve_jacobi(grids& on, double tolerance, int most_steps) {
  const size_t side = on.u.extent(0);
  for (const auto& each : {on.u, on.next}) on.graph.parallel_for({side, side}, fn<set_start>, ferry::out(each));
  double change = tolerance;
  for (int steps = 0; change >= tolerance && steps < most_steps; steps += jacobi::check_interval) {
    for (int step = 0; step < jacobi::check_interval; ++step) on.step();
    change = on.largest_change();
  }
}

struct sparse_matrix {
  view<const int> starts;
  view<const int> columns;
  view<const double> values;
};

FERRY_KERNEL inline void multiply(size_t row, sparse_matrix a, view<const double> x, view<double> y) {
  double sum = 0;
  for (int k = a.starts[row]; k < a.starts[row + 1]; ++k) sum += a.values[k] * x[a.columns[k]];
  y[row] = sum;
}

FERRY_KERNEL inline void start_cg(size_t i, view<const double> b, view<double> x, view<double> residual,
                                  view<double> direction) {
  x[i] = 0;
  residual[i] = direction[i] = b[i];
}

FERRY_KERNEL inline double product_at(size_t i, view<const double> x, view<const double> y) { return x[i] * y[i]; }

FERRY_KERNEL inline void add_multiple(size_t i, double above, double below, view<const double> x, view<double> y) {
  y[i] += above / below * x[i];
}

FERRY_KERNEL inline void scale_and_add(size_t i, double above, double below, view<const double> x, view<double> y) {
  y[i] = x[i] + above / below * y[i];
}

class cg_solver {
 public:
  cg_solver(size_t side, ferry::graph& graph) : cg_solver(csr_problem(side), graph) {}

  double time() {
    const double seconds = seconds_of([this] { solve(); });
    expect_ones(graph_.read(x_));
    return seconds;
  }

 private:
  cg_solver(const csr_problem& problem, ferry::graph& graph)
      : graph_(graph),
        starts_(graph.array(problem.starts)),
        columns_(graph.array(problem.columns)),
        values_(graph.array(problem.values)),
        b_(graph.array(problem.b)) {}

  ferry::future<double> dot(const ferry::array<double>& x, const ferry::array<double>& y) {
    return graph_.parallel_reduce(rows_, 0.0, std::plus<>{}, fn<product_at>, x, y);
  }

  /// The host waits once in a step, for the norm that decides whether there is another.
  void solve() {
    const auto own_columns = ferry::between(columns_, starts_);
    const auto a = ferry::fields(ferry::around(starts_, 1), own_columns, ferry::between(values_, starts_));
    graph_.parallel_for(rows_, fn<start_cg>, b_, ferry::out(x_), ferry::out(residual_), ferry::out(direction_));
    double norm = dot(residual_, residual_).get();
    for (const double goal = norm * cg_tolerance * cg_tolerance; norm > goal;) {
      graph_.parallel_for(rows_, fn<multiply>, a, ferry::through(direction_, own_columns), ferry::out(product_));
      const ferry::future<double> curvature = dot(direction_, product_);
      graph_.parallel_for(rows_, fn<add_multiple>, norm, curvature, direction_, x_);
      graph_.parallel_for(rows_, fn<add_multiple>, -norm, curvature, product_, residual_);
      ferry::future<double> next_norm = dot(residual_, residual_);
      graph_.parallel_for(rows_, fn<scale_and_add>, next_norm, norm, residual_, direction_);
      norm = next_norm.get();
    }
    graph_.wait();
  }

  ferry::graph& graph_;
  ferry::array<int> starts_;
  ferry::array<int> columns_;
  ferry::array<double> values_;
  ferry::array<double> b_;
  size_t rows_ = b_.size();
  ferry::array<double> x_ = graph_.array<double>(rows_);
  ferry::array<double> residual_ = graph_.array<double>(rows_);
  ferry::array<double> direction_ = graph_.array<double>(rows_);
  ferry::array<double> product_ = graph_.array<double>(rows_);
};

}  // namespace bench
