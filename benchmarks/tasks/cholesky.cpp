// The example's Cholesky factorisation, and OpenBLAS's own on all cores. A request's count is the order of the matrix.
#include "../../examples/tiled/algorithms.hpp"
#include "stencil.hpp"

#include <cblas.h>
#include <f77blas.h>
#include <unistd.h>

#include <stdexcept>
#include <vector>

namespace {

void fill_positive_definite(std::vector<double>& values, std::size_t n) {
  values.resize(n * n);
  for (std::size_t j = 0; j < n; ++j) {
    for (std::size_t i = 0; i < n; ++i)
      values[j * n + i] = i == j ? static_cast<double>(n) : static_cast<double>((i + j) % 7) / 7;
  }
}

double time_openblas(std::vector<double>& values, int n) {
  openblas_set_num_threads(ferry::host().info().cores);
  char lower = 'L';
  int info = 0;
  const double seconds = bench::seconds_for([&] { dpotrf_(&lower, &n, values.data(), &n, &info); });
  if (info != 0) throw std::runtime_error("dpotrf failed");
  return seconds;
}

/// Like OpenBLAS, it starts and ends with the matrix in the node's memory.
double time_tasks(const std::vector<double>& values, std::size_t n, std::size_t tile_size) {
  ferry::graph graph;
  const tiled::matrix a(graph, "a", n, tile_size);
  graph.write(a.elements, values);
  return bench::seconds_for([&] {
    tiled::cholesky(graph, a, std::max<std::size_t>(2 * a.tiles() / ferry::targets().size(), 1));
    graph.wait();
  });
}

}  // namespace

int main(int argc, char** argv) {
  const ferry::runtime runtime(argc, argv);
  std::vector<int> processes = ferry::broadcast(ferry::targets(), getpid);
  processes.insert(processes.begin(), getpid());
  bench::announce(processes);

  std::vector<double> values;
  bench::serve([&values](const bench::request& next) {
    fill_positive_definite(values, next.count);
    return next.measure == "openblas" ? time_openblas(values, static_cast<int>(next.count))
                                      : time_tasks(values, next.count, next.size);
  });
}
