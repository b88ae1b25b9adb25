#include "stencil.hpp"

#include <unistd.h>

#include <array>

namespace {

using row = std::array<bench::cell, bench::stencil_width + 2>;

void run_stencil(std::size_t rows, std::size_t iterations) {
  static std::array<row, 2> cells{};
#pragma omp parallel
#pragma omp single
  for (std::size_t step = 0; step < rows; ++step) {
    for (std::size_t i = 1; i <= bench::stencil_width; ++i) {
      const bench::cell* const from = &cells[step % 2][i - 1];
      bench::cell* const to = &cells[1 - step % 2][i];
#pragma omp task depend(in : from[0], from[1], from[2]) depend(out : to[0])
      to->value = bench::work(from[0].value + from[1].value + from[2].value, iterations);
    }
  }
}

}  // namespace

int main() {
  bench::announce({getpid()});
  bench::serve(
      [](const bench::request& next) { return bench::seconds_per_task(next, bench::stencil_width, run_stencil); });
}
