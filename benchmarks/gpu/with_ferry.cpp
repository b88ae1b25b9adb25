#include "../loop_kernels.hpp"
#include "measures.hpp"

#include <ferry/ferry.hpp>

#include <map>

namespace bench {
namespace {

ferry::target gpu() { return ferry::targets(ferry::device::cuda).front(); }

struct buffers {
  explicit buffers(std::size_t count) : a(gpu(), count), b(gpu(), count), c(gpu(), count) {}

  ferry::buffer<double> a;
  ferry::buffer<double> b;
  ferry::buffer<double> c;
};

const buffers& buffers_of(std::size_t count) {
  static std::map<std::size_t, buffers> by_count;
  return by_count.try_emplace(count, count).first->second;
}

double sum(std::span<const double> x) {
  return ferry::parallel_reduce(x.size(), 0.0, std::plus<>{}, [=] FERRY_KERNEL(std::size_t i) { return x[i]; });
}

void churn_all(std::span<double> x) {
  ferry::parallel_for(x.size(), [=] FERRY_KERNEL(std::size_t i) { x[i] = churn(x[i]); });
}

void scan(std::span<const double> from, std::span<double> to) { ferry::inclusive_scan(from, to); }

void make_keys(std::span<unsigned> keys) {
  ferry::parallel_for(keys.size(), [=] FERRY_KERNEL(std::size_t i) { keys[i] = key_at(i); });
}

void make_and_sort_keys(std::span<unsigned> keys) {
  make_keys(keys);
  ferry::sort(keys);
}

void histogram(std::span<const unsigned> keys, std::span<unsigned> bins) {
  ferry::parallel_for(
      keys.size(), [=] FERRY_KERNEL(std::size_t i) { ferry::atomic_ref(bins[keys[i] % histogram_bins]).fetch_add(1); });
}

void row_sums(std::span<const double> matrix, std::span<double> sums, std::size_t side) {
  ferry::parallel_groups({.count = side}, [=] FERRY_KERNEL(ferry::group row) {
    const double* const first = &matrix[row.index() * side];
    const double total = row.reduce(side, 0.0, std::plus<>{}, [=](std::size_t column) { return first[column]; });
    row.once([&] { sums[row.index()] = total; });
  });
}

template <class Function, class... Arguments>
double seconds_per_kernel(std::size_t count, Function function, const Arguments&... arguments) {
  const auto run_batch = [&, where = gpu()] {
    for (std::size_t i = 1; i < kernels_per_wait; ++i) ferry::post(where, function, arguments...);
    ferry::call(where, function, arguments...);
  };
  return seconds_each(count, run_batch) / kernels_per_wait;
}

double measure_with_keys(const request& what) {
  const ferry::buffer<unsigned> keys(gpu(), what.size * what.size);
  if (what.measure == "sort") return seconds_per_kernel(what.count, make_and_sort_keys, keys);
  ferry::call(gpu(), make_keys, keys);
  return seconds_per_kernel(what.count, histogram, keys, ferry::buffer<unsigned>(gpu(), histogram_bins));
}

double measure_kernel(const request& what) {
  const ferry::target where = gpu();
  const buffers& data = buffers_of(what.size * what.size);
  if (what.measure == "triad") return seconds_per_kernel(what.count, triad, data.a, data.b, data.c);
  if (what.measure == "stencil") return seconds_per_kernel(what.count, stencil, data.a, data.b, what.size);
  if (what.measure == "scan") return seconds_per_kernel(what.count, scan, data.b, data.a);
  if (what.measure == "row_sums") return seconds_per_kernel(what.count, row_sums, data.b, data.a, what.size);
  if (what.measure == "sum") return seconds_each(what.count, [&] { ferry::call(where, sum, data.b); });
  if (what.measure == "dot") return seconds_each(what.count, [&] { ferry::call(where, dot, data.b, data.c); });
  const auto two_different_calls = [&] {
    ferry::call(where, sum, data.b);
    ferry::call(where, dot, data.b, data.c);
  };
  return seconds_each(what.count, two_different_calls) / 2;
}

void run_pipeline(const host_arrays& host, const ferry::buffer<double>& device) {
  const std::size_t size = device.size() / pipeline_chunks;
  std::vector<ferry::future<void>> copies;
  for (std::size_t start = 0; start < device.size(); start += size) {
    const ferry::buffer_slice<double> chunk = device.slice(start, size);
    copies.push_back(ferry::copy_async(host.input.values().subspan(start, size), chunk));
    ferry::post(device.target(), churn_all, chunk);
    copies.push_back(ferry::copy_async(chunk, host.output.values().subspan(start, size)));
  }
  for (ferry::future<void>& each : copies) each.get();
}

double measure_copy(const request& what) {
  host_arrays& host = host_arrays_of(what.size / sizeof(double));
  const ferry::buffer<double>& device = buffers_of(host.pageable.size()).a;
  if (what.measure == "copy_pipeline") return seconds_each(what.count, [&] { run_pipeline(host, device); });
  const std::span<double> local = what.measure.ends_with("pinned") ? host.input.values() : host.pageable;
  if (what.measure.starts_with("copy_in")) return seconds_each(what.count, [&] { ferry::copy(local, device); });
  return seconds_each(what.count, [&] { ferry::copy(device, local); });
}

}  // namespace

double measure_with_ferry(const request& what) {
  if (what.measure == "sort" || what.measure == "histogram") return measure_with_keys(what);
  return what.measure.starts_with("copy") ? measure_copy(what) : measure_kernel(what);
}

}  // namespace bench
