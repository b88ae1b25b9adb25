// What both benchmarks work on.
#pragma once

#include "../../examples/cg/sparse_rows.hpp"
#include "../measurement_server.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <stdexcept>

namespace bench {

inline void expect(bool holds) {
  if (!holds) throw std::logic_error("a benchmark has failed, or computed a wrong result");
}

template <class Action>
double seconds_of(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Some rows of a Laplacian, with a right-hand side for which every unknown is 1.
struct poisson_rows {
  /// Made once: a process always has the same rows.
  static const poisson_rows& of(std::size_t side, std::size_t first, std::size_t count) {
    static const poisson_rows made = [=] {
      const std::vector<cg::entry> entries = cg::laplacian(side, first, count);
      std::vector<double> sums(count);
      for (const cg::entry& each : entries) sums[each.row - first] += each.value;
      return poisson_rows{{first, count, entries}, sums};
    }();
    return made;
  }

  cg::sparse_rows a;
  std::vector<double> b;
};

inline constexpr double cg_tolerance = 1e-6;

inline void expect_ones(std::span<const double> x) {
  expect(std::ranges::all_of(x, [](double each) { return std::abs(each - 1) < 1e-3; }));
}

/// Indices below a power of two.
class random_indices {
 public:
  random_indices(int seed, std::size_t size) : state_(static_cast<std::uint64_t>(seed)), mask_(size - 1) {}

  std::size_t next() {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return state_ >> 33U & mask_;
  }

 private:
  std::uint64_t state_;
  std::size_t mask_;
};

/// In the folder that `run.py` has made.
inline std::string scratch_file(const char* name) {
  const char* const folder = std::getenv("BENCH_FOLDER");
  expect(folder != nullptr);
  return std::string(folder) + "/" + name;
}

inline void drop_from_cache(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY);
  expect(posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED) == 0);
  close(file);
}

}  // namespace bench
