// Heat spreading over a plate whose top edge is hot. Each target holds a strip of rows, and after every step copies
// its edge rows straight into its neighbours' halos. The result is checked against the same kernel run serially.
#include <ferry/ferry.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <span>
#include <vector>

namespace {

constexpr std::size_t width = 1024;
constexpr std::size_t height = 1024;  // Without the fixed rows above and below.
constexpr std::size_t steps = 1000;

/// One step for all rows but the first and the last. It knows nothing of ferry.
void relax(std::span<const double> from, std::span<double> to) {
  for (std::size_t row = width; row + width < from.size(); row += width) {
    for (std::size_t i = row + 1; i + 1 < row + width; ++i) {
      to[i] = 0.25 * (from[i - 1] + from[i + 1] + from[i - width] + from[i + width]);
    }
  }
}

/// A hot top edge, and a pattern below so that heat crosses every boundary between strips.
std::vector<double> initial_plate() {
  std::vector<double> plate((height + 2) * width);
  for (std::size_t i = 0; i < plate.size(); ++i) plate[i] = i < width ? 100.0 : static_cast<double>(i % 41);
  return plate;
}

std::vector<double> solve_serially(std::vector<double> plate) {
  std::vector<double> next = plate;
  for (std::size_t step = 0; step < steps; ++step) {
    relax(plate, next);
    plate.swap(next);
  }
  return plate;
}

using row_slice = ferry::buffer_slice<double>;

/// Runs on a target. A halo is empty at the edge of the plate.
void relax_and_share(std::span<const double> from, std::span<double> to, row_slice halo_above, row_slice halo_below) {
  relax(from, to);
  if (halo_above.size() != 0) ferry::copy(to.subspan(width, width), halo_above);
  if (halo_below.size() != 0) ferry::copy(to.subspan(to.size() - 2 * width, width), halo_below);
}

struct strip {
  std::size_t first_row;
  std::size_t rows;
  std::array<ferry::buffer<double>, 2> grids;  // This step's and the next's, each with two halo rows.

  [[nodiscard]] row_slice row(std::size_t grid, std::size_t number) const {
    return grids.at(grid).slice(number * width, width);
  }
};

std::vector<strip> distribute(std::span<const double> plate, const std::vector<ferry::target>& targets) {
  const std::size_t count = std::min(targets.size(), height);
  std::vector<strip> strips;
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t first_row = k * height / count;
    const std::size_t rows = (k + 1) * height / count - first_row;
    strip& added = strips.emplace_back(strip{first_row, rows, {}});
    for (ferry::buffer<double>& grid : added.grids) {
      grid = ferry::buffer<double>(targets[k], (rows + 2) * width);
      ferry::copy(plate.subspan(first_row * width, grid.size()), grid);
    }
  }
  return strips;
}

std::vector<double> solve_on_targets(std::vector<double> plate) {
  const std::vector<strip> strips = distribute(plate, ferry::targets());
  for (std::size_t step = 0; step < steps; ++step) {
    const std::size_t from = step % 2;
    const std::size_t to = 1 - from;
    std::vector<ferry::future<void>> running;
    for (std::size_t k = 0; k < strips.size(); ++k) {
      const row_slice above = k > 0 ? strips[k - 1].row(to, strips[k - 1].rows + 1) : row_slice();
      const row_slice below = k + 1 < strips.size() ? strips[k + 1].row(to, 0) : row_slice();
      const auto& grids = strips[k].grids;
      running.push_back(ferry::async(grids[0].target(), relax_and_share, grids.at(from), grids.at(to), above, below));
    }
    ferry::when_all(running).get();
  }
  for (const strip& each : strips) {
    const std::size_t cells = each.rows * width;
    ferry::copy(each.grids[steps % 2].slice(width, cells),
                std::span(plate).subspan((each.first_row + 1) * width, cells));
  }
  return plate;
}

std::vector<double> timed(const char* label, std::vector<double> (*solve)(std::vector<double>)) {
  const auto start = std::chrono::steady_clock::now();
  std::vector<double> plate = solve(initial_plate());
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  std::printf("  %-12s %.2f s\n", label, elapsed.count());
  return plate;
}

}  // namespace

int main(int argc, char** argv) {
  const ferry::runtime runtime(argc, argv);
  std::printf("Heat on a %zu x %zu plate, %zu steps, %zu targets\n", width, height, steps, ferry::targets().size());
  const std::vector<double> serial = timed("serial", solve_serially);
  const std::vector<double> parallel = timed("with ferry", solve_on_targets);
  std::puts(parallel == serial ? "The results are identical." : "The results DIFFER.");
  return parallel == serial ? 0 : 1;
}
