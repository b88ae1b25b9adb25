// The same loops as loops_with_ferry.cpp, written by hand for OpenMP.
#include "measurement_server.hpp"
#include "uneven_loops.hpp"

#include <unistd.h>

#include <cstdlib>
#include <map>
#include <memory>

namespace {

void triad(double* __restrict a, const double* __restrict b, const double* __restrict c, std::size_t count) {
#pragma omp parallel for simd schedule(simd : static)
  for (std::size_t i = 0; i < count; ++i) a[i] = b[i] + 3 * c[i];
}

double dot(const double* a, const double* b, std::size_t count) {
  double sum = 0;
#pragma omp parallel for simd schedule(simd : static) reduction(+ : sum)
  for (std::size_t i = 0; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

void stencil(double* __restrict to, const double* __restrict from, std::size_t side) {
#pragma omp parallel for schedule(static)
  for (std::size_t row = 1; row < side - 1; ++row) {
#pragma omp simd
    for (std::size_t i = row * side + 1; i < (row + 1) * side - 1; ++i) {
      to[i] = 0.2 * (from[i] + from[i - 1] + from[i + 1] + from[i - side] + from[i + side]);
    }
  }
}

template <class T>
void histogram(T* bins, std::size_t count) {
#pragma omp parallel for schedule(static)
  for (std::size_t i = 0; i < bench::histogram_keys; ++i) {
#pragma omp atomic
    bins[bench::bin_of(i, count)] += 1;
  }
}

/// OMP_SCHEDULE chooses how it is shared out.
void growing(double* __restrict a, const double* __restrict b, std::size_t count) {
#pragma omp parallel for schedule(runtime)
  for (std::size_t i = 0; i < count; ++i) a[i] = bench::growing_work(i, b[i]);
}

int count_threads() {
  int threads = 0;
#pragma omp parallel reduction(+ : threads)
  ++threads;
  return threads;
}

void empty_loop(int threads) {
#pragma omp parallel for schedule(static)
  for (int i = 0; i < threads; ++i) asm volatile("");  // Keeps the loop from being removed.
}

/// Aligned to a page, as a large ferry buffer is, and first touched by the threads that use it.
class array {
 public:
  explicit array(std::size_t count)
      : values_(static_cast<double*>(std::aligned_alloc(page, (count * sizeof(double) / page + 1) * page))) {
#pragma omp parallel for schedule(static)
    for (std::size_t i = 0; i < count; ++i) data()[i] = 1;
  }

  [[nodiscard]] double* data() const noexcept { return values_.get(); }

 private:
  static constexpr std::size_t page = 4096;

  struct deleter {
    void operator()(double* values) const noexcept { std::free(values); }
  };

  std::unique_ptr<double, deleter> values_;
};

struct arrays {
  explicit arrays(std::size_t count) : a(count), b(count), c(count) {}

  array a;
  array b;
  array c;
};

double time_loop(const bench::request& request, double* a, const double* b, double* c) {
  const std::size_t count = request.size * request.size;
  const int threads = count_threads();
  if (request.measure == "triad") return bench::seconds_each(request.count, [=] { triad(a, b, c, count); });
  if (request.measure == "dot") return bench::seconds_each(request.count, [=] { a[0] = dot(b, c, count); });
  if (request.measure == "stencil") return bench::seconds_each(request.count, [&] { stencil(a, b, request.size); });
  if (request.measure == "histogram") return bench::seconds_each(request.count, [=] { histogram(a, count); });
  if (request.measure == "growing") return bench::seconds_each(request.count, [=] { growing(a, b, count); });
  if (request.measure == "counts") {
    return bench::seconds_each(request.count, [=] { histogram(reinterpret_cast<unsigned*>(c), count); });
  }
  return bench::seconds_each(request.count, [=] { empty_loop(threads); });
}

}  // namespace

int main() {
  bench::announce({getpid()});
  std::map<std::size_t, arrays> by_side;
  bench::serve([&](const bench::request& request) {
    const arrays& data = by_side.try_emplace(request.size, request.size * request.size).first->second;
    return time_loop(request, data.a.data(), data.b.data(), data.c.data());
  });
}
