// The baselines of a graph's loops, written by hand for OpenMP. A request's size is the side of a square or a cube.
#include "problems.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>
#include <utility>

namespace {

using std::size_t;

/// In huge pages, as ferry's arrays are, and first touched by the threads that use it. Each starts at another place in
/// its page, or loads from one would wait for stores to another.
template <class T>
class array {
 public:
  explicit array(const std::vector<T>& values) : size_(values.size()) {
    constexpr size_t huge_page = size_t{2} << 20U;
    static size_t made = 0;
    const size_t stagger = made++ % 5 * 832;
    const size_t bytes = (size_ * sizeof(T) + stagger) / huge_page * huge_page + huge_page;
    memory_.reset(std::aligned_alloc(huge_page, bytes));
    madvise(memory_.get(), bytes, MADV_HUGEPAGE);
    data_ = reinterpret_cast<T*>(static_cast<std::byte*>(memory_.get()) + stagger);
#pragma omp parallel for schedule(static)
    for (size_t i = 0; i < size_; ++i) data_[i] = values[i];
  }

  explicit array(size_t count) : array(std::vector<T>(count)) {}

  [[nodiscard]] T* data() const noexcept { return data_; }
  [[nodiscard]] size_t size() const noexcept { return size_; }
  [[nodiscard]] std::span<T> all() const noexcept { return {data_, size_}; }

 private:
  struct deleter {
    void operator()(void* memory) const noexcept { std::free(memory); }
  };

  std::unique_ptr<void, deleter> memory_;
  T* data_;
  size_t size_;
};

void relax(const double* __restrict u, double* __restrict next, size_t n) {
#pragma omp parallel for schedule(static)
  for (size_t row = 1; row < n - 1; ++row) {
#pragma omp simd
    for (size_t i = row * n + 1; i < (row + 1) * n - 1; ++i)
      next[i] = 0.25 * (u[i - n] + u[i + n] + u[i - 1] + u[i + 1]);
  }
}

/// Both sides take new memory for each round, since how its pages fall into the caches changes the time.
double time_stencil(const bench::request& asked) {
  const std::vector<double> start = bench::start_values(asked.size * asked.size);
  array<double> u(start);
  array<double> next(start);
  return bench::seconds_each(asked.count, [&] {
    relax(u.data(), next.data(), asked.size);
    std::swap(u, next);
  });
}

/// For each node, a number for each corner that it is: the other end of that edge, or else the element.
struct neighbour_lists {
  explicit neighbour_lists(const bench::mesh& of) : starts(of.nodes + 1), entries(of.nodes_of.size()) {
    for (const int node : of.nodes_of) ++starts[static_cast<size_t>(node) + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::vector<int> next = starts;
    for (size_t corner = 0; corner < entries.size(); ++corner) {
      const auto place = static_cast<size_t>(next[static_cast<size_t>(of.nodes_of[corner])]++);
      entries[place] = of.corners == 2 ? of.nodes_of[corner ^ 1U] : static_cast<int>(corner / of.corners);
    }
  }

  std::vector<int> starts;
  std::vector<int> entries;
};

/// The two ways to add forces with no race: atomics, or a loop over the nodes in which each gathers its own.
template <bench::mesh (*Make)(size_t)>
class forces {
 public:
  explicit forces(size_t side) : forces(Make(side)) {}

  double time(size_t count, bool with_atomics) {
    return bench::seconds_each(count, [&] { add(with_atomics); });
  }

 private:
  explicit forces(const bench::mesh& of) : forces(of, neighbour_lists(of)) {}

  forces(const bench::mesh& of, const neighbour_lists& lists)
      : nodes_of_(of.nodes_of),
        starts_(lists.starts),
        entries_(lists.entries),
        x_(bench::start_values(of.nodes)),
        force_(of.nodes),
        pushes_(of.elements()) {
    for (const bool with_atomics : {false, true}) {
      std::ranges::fill(force_.all(), 0);
      add(with_atomics);
      bench::expect_forces(of, force_.all());
    }
  }

  void add(bool with_atomics) {
    if (Make == bench::edges_of_cube) return with_atomics ? pull_with_atomics() : gather_pulls();
    return with_atomics ? push_with_atomics() : gather_pushes();
  }

  void pull_with_atomics() {
    const int* const ends = nodes_of_.data();
    const double* const x = x_.data();
    double* const force = force_.data();
#pragma omp parallel for schedule(static)
    for (size_t edge = 0; edge < pushes_.size(); ++edge) {
      const double tension = bench::stiffness * (x[ends[2 * edge + 1]] - x[ends[2 * edge]]);
#pragma omp atomic
      force[ends[2 * edge]] += tension;
#pragma omp atomic
      force[ends[2 * edge + 1]] -= tension;
    }
  }

  /// Both ends compute the tension, which is quicker than to store it.
  void gather_pulls() {
    const int* const starts = starts_.data();
    const int* const others = entries_.data();
    const double* const x = x_.data();
    double* const force = force_.data();
#pragma omp parallel for schedule(static)
    for (size_t node = 0; node < x_.size(); ++node) {
      double sum = force[node];
      for (int k = starts[node]; k < starts[node + 1]; ++k) sum += bench::stiffness * (x[others[k]] - x[node]);
      force[node] = sum;
    }
  }

  [[nodiscard]] double push_of(size_t cell) const {
    double sum = 0;
    for (size_t corner = 0; corner < 8; ++corner) sum += x_.data()[nodes_of_.data()[8 * cell + corner]];
    return bench::stiffness * sum;
  }

  void push_with_atomics() {
    const int* const nodes = nodes_of_.data();
    double* const force = force_.data();
#pragma omp parallel for schedule(static)
    for (size_t cell = 0; cell < pushes_.size(); ++cell) {
      const double push = push_of(cell);
      for (size_t corner = 0; corner < 8; ++corner) {
#pragma omp atomic
        force[nodes[8 * cell + corner]] += push;
      }
    }
  }

  void gather_pushes() {
    const int* const starts = starts_.data();
    const int* const cells = entries_.data();
    double* const pushes = pushes_.data();
    double* const force = force_.data();
#pragma omp parallel
    {
#pragma omp for schedule(static)
      for (size_t cell = 0; cell < pushes_.size(); ++cell) pushes[cell] = push_of(cell);
#pragma omp for schedule(static) nowait
      for (size_t node = 0; node < x_.size(); ++node) {
        double sum = force[node];
        for (int k = starts[node]; k < starts[node + 1]; ++k) sum += pushes[cells[k]];
        force[node] = sum;
      }
    }
  }

  array<int> nodes_of_;
  array<int> starts_;
  array<int> entries_;
  array<double> x_;
  array<double> force_;
  array<double> pushes_;  ///< One for each element.
};

double dot(const array<double>& first, const array<double>& second) {
  const double* const x = first.data();
  const double* const y = second.data();
  double sum = 0;
#pragma omp parallel for simd schedule(simd : static) reduction(+ : sum)
  for (size_t i = 0; i < first.size(); ++i) sum += x[i] * y[i];
  return sum;
}

/// y = a x + b y
void combine(double a, const array<double>& from, double b, const array<double>& to) {
  const double* const x = from.data();
  double* const y = to.data();
#pragma omp parallel for simd schedule(simd : static)
  for (size_t i = 0; i < to.size(); ++i) y[i] = a * x[i] + b * y[i];
}

class cg_solver {
 public:
  explicit cg_solver(size_t side) : cg_solver(bench::csr_problem(side)) {}

  double time() {
    const double seconds = bench::seconds_of([this] { solve(); });
    bench::expect_ones(x_.all());
    return seconds;
  }

 private:
  explicit cg_solver(const bench::csr_problem& problem)
      : starts_(problem.starts), columns_(problem.columns), values_(problem.values), b_(problem.b) {}

  void start() {
#pragma omp parallel for schedule(static)
    for (size_t i = 0; i < b_.size(); ++i) {
      x_.data()[i] = 0;
      residual_.data()[i] = direction_.data()[i] = b_.data()[i];
    }
  }

  void multiply() {
    const int* const starts = starts_.data();
    const int* const columns = columns_.data();
    const double* const values = values_.data();
    const double* const x = direction_.data();
    double* const y = product_.data();
#pragma omp parallel for schedule(static)
    for (size_t row = 0; row < b_.size(); ++row) {
      double sum = 0;
      for (int k = starts[row]; k < starts[row + 1]; ++k) sum += values[k] * x[columns[k]];
      y[row] = sum;
    }
  }

  void solve() {
    start();
    double norm = dot(residual_, residual_);
    for (const double goal = norm * bench::cg_tolerance * bench::cg_tolerance; norm > goal;) {
      multiply();
      const double alpha = norm / dot(direction_, product_);
      combine(alpha, direction_, 1, x_);
      combine(-alpha, product_, 1, residual_);
      const double previous = std::exchange(norm, dot(residual_, residual_));
      combine(1, residual_, norm / previous, direction_);
    }
  }

  array<int> starts_;
  array<int> columns_;
  array<double> values_;
  array<double> b_;
  array<double> x_{b_.size()};
  array<double> residual_{b_.size()};
  array<double> direction_{b_.size()};
  array<double> product_{b_.size()};
};

}  // namespace

int main() {
  bench::announce({getpid()});
  bench::by_size<forces<bench::edges_of_cube>> edges;
  bench::by_size<forces<bench::hexahedra_of_cube>> hexahedra;
  bench::by_size<cg_solver> solvers;
  bench::serve([&](const bench::request& asked) {
    const bool with_atomics = asked.measure.ends_with("_atomics");
    if (asked.measure == "stencil") return time_stencil(asked);
    if (asked.measure.starts_with("edges")) return edges.at(asked.size).time(asked.count, with_atomics);
    if (asked.measure.starts_with("hexahedra")) return hexahedra.at(asked.size).time(asked.count, with_atomics);
    if (asked.measure == "cg") return solvers.at(asked.size).time();
    throw std::invalid_argument("no such measure: " + asked.measure);
  });
}
