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

template <class Function, class... Arguments>
double seconds_per_kernel(std::size_t count, Function function, const Arguments&... arguments) {
  const auto run_batch = [&, where = gpu()] {
    for (std::size_t i = 1; i < kernels_per_wait; ++i) ferry::post(where, function, arguments...);
    ferry::call(where, function, arguments...);
  };
  return seconds_each(count, run_batch) / kernels_per_wait;
}

double measure_kernel(const request& what) {
  const ferry::target where = gpu();
  const buffers& data = buffers_of(what.size * what.size);
  if (what.measure == "triad") return seconds_per_kernel(what.count, triad, data.a, data.b, data.c);
  if (what.measure == "stencil") return seconds_per_kernel(what.count, stencil, data.a, data.b, what.size);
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
  return what.measure.starts_with("copy") ? measure_copy(what) : measure_kernel(what);
}

}  // namespace bench
