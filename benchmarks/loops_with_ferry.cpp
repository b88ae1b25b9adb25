// Parallel loops over buffers, on a CPU target that has all the cores. `size` is the side of a square of elements.
#include "loop_kernels.hpp"
#include "measurement_server.hpp"
#include "uneven_loops.hpp"

#include <ferry/ferry.hpp>

#include <unistd.h>

#include <map>

namespace {

void fill(std::span<double> x) {
  ferry::parallel_for(x.size(), [=] FERRY_KERNEL(std::size_t i) { x[i] = 1; });
}

void empty_loop(int cores) {
  ferry::parallel_for(cores, [] FERRY_KERNEL(std::size_t) {});
}

template <class T>
void histogram(std::span<T> bins) {
  ferry::parallel_for(bench::histogram_keys, [=] FERRY_KERNEL(std::size_t i) {
    ferry::atomic_ref(bins[bench::bin_of(i, bins.size())]).fetch_add(1);
  });
}

void growing(std::span<double> a, std::span<const double> b) {
  ferry::parallel_for(a.size(), [=] FERRY_KERNEL(std::size_t i) { a[i] = bench::growing_work(i, b[i]); });
}

double time_loop(const bench::request& request, std::span<double> a, std::span<double> b, std::span<double> c) {
  const int cores = ferry::this_target().info().cores;
  if (request.measure == "triad") return bench::seconds_each(request.count, [=] { bench::triad(a, b, c); });
  if (request.measure == "dot") return bench::seconds_each(request.count, [=] { a[0] = bench::dot(b, c); });
  if (request.measure == "stencil")
    return bench::seconds_each(request.count, [&] { bench::stencil(a, b, request.size); });
  if (request.measure == "histogram") return bench::seconds_each(request.count, [=] { histogram(a); });
  if (request.measure == "growing") return bench::seconds_each(request.count, [=] { growing(a, b); });
  if (request.measure == "counts") {
    const std::span<unsigned> bins(reinterpret_cast<unsigned*>(c.data()), c.size());  // Aligned as OpenMP's are.
    return bench::seconds_each(request.count, [=] { histogram(bins); });
  }
  return bench::seconds_each(request.count, [=] { empty_loop(cores); });
}

struct arrays {
  arrays(ferry::target where, std::size_t count) : a(where, count), b(where, count), c(where, count) {
    for (const ferry::buffer<double>* each : {&a, &b, &c}) ferry::post(where, fill, *each);
  }

  ferry::buffer<double> a;
  ferry::buffer<double> b;
  ferry::buffer<double> c;
};

}  // namespace

int main(int argc, char** argv) {
  const ferry::runtime runtime(argc, argv, {.targets = 1});
  const ferry::target where = ferry::targets().front();
  bench::announce({getpid(), ferry::call(where, getpid)});
  std::map<std::size_t, arrays> by_side;
  bench::serve([&](const bench::request& request) {
    const arrays& data = by_side.try_emplace(request.size, where, request.size * request.size).first->second;
    return ferry::call(where, time_loop, request, data.a, data.b, data.c);
  });
}
