#include "stencil.hpp"

#include <starpu.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace {

using row = std::array<starpu_data_handle_t, bench::stencil_width + 2>;

double& value_in(void* buffer) {
  return reinterpret_cast<bench::cell*>(STARPU_VARIABLE_GET_PTR(buffer))->value;  // NOLINT(performance-no-int-to-ptr)
}

void compute_cell(void** buffers, void* iterations) {
  const double sum = value_in(buffers[0]) + value_in(buffers[1]) + value_in(buffers[2]);
  value_in(buffers[3]) = bench::work(sum, *static_cast<const std::size_t*>(iterations));
}

/// With `starpu_task_create`, which is quicker than `starpu_task_insert`.
void run_stencil(const std::array<row, 2>& handles, starpu_codelet& codelet, std::size_t rows, std::size_t iterations) {
  for (std::size_t step = 0; step < rows; ++step) {
    for (std::size_t i = 1; i <= bench::stencil_width; ++i) {
      starpu_task* const task = starpu_task_create();
      task->cl = &codelet;
      task->cl_arg = &iterations;
      std::copy_n(&handles[step % 2][i - 1], 3, task->handles);
      task->handles[3] = handles[1 - step % 2][i];
      if (starpu_task_submit(task) != 0) throw std::runtime_error("StarPU refuses a task");
    }
  }
  starpu_task_wait_for_all();
}

}  // namespace

int main() {
  if (starpu_init(nullptr) != 0) return 1;
  std::array<std::array<bench::cell, bench::stencil_width + 2>, 2> cells{};
  std::array<row, 2> handles{};
  for (std::size_t side = 0; side < 2; ++side) {
    for (std::size_t i = 0; i < handles[side].size(); ++i) {
      starpu_variable_data_register(&handles[side][i], STARPU_MAIN_RAM,
                                    reinterpret_cast<std::uintptr_t>(&cells[side][i]), sizeof(bench::cell));
    }
  }
  starpu_codelet codelet;
  starpu_codelet_init(&codelet);
  codelet.cpu_funcs[0] = compute_cell;
  codelet.nbuffers = 4;
  std::fill_n(codelet.modes, 3, STARPU_R);
  codelet.modes[3] = STARPU_W;

  bench::announce({getpid()});
  bench::serve([&](const bench::request& next) {
    return bench::seconds_per_task(next, bench::stencil_width, [&](std::size_t rows, std::size_t iterations) {
      run_stencil(handles, codelet, rows, iterations);
    });
  });
  for (const row& side : handles) {
    for (starpu_data_handle_t each : side) starpu_data_unregister(each);
  }
  starpu_shutdown();
}
