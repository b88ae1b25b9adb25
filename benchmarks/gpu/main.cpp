// ferry and hand-written CUDA in one process, on the first GPU. A measure that starts with "cuda_" is the baseline.
#include "measures.hpp"

#include <ferry/ferry.hpp>

#include <unistd.h>

#include <map>

bench::host_arrays& bench::host_arrays_of(std::size_t count) {
  static auto& by_count = *new std::map<std::size_t, host_arrays>;  // CUDA may have ended before a destructor ran.
  return by_count.try_emplace(count, count).first->second;
}

int main(int argc, char** argv) {
  const ferry::runtime runtime(argc, argv, {.targets = 0});
  const std::vector<ferry::target> gpus = ferry::targets(ferry::device::cuda);
  if (argc > 1) {  // Only says what it would run on.
    std::cout << (gpus.empty() ? ferry::why_missing(ferry::device::cuda).front() : gpus.front().info().name) << '\n';
    return gpus.empty() ? 1 : 0;
  }
  bench::announce({getpid()});
  bench::serve([](bench::request request) {
    constexpr std::string_view prefix = "cuda_";
    if (request.measure.starts_with("graph_")) return bench::measure_graph_loops(request);
    if (!request.measure.starts_with(prefix)) return bench::measure_with_ferry(request);
    request.measure.erase(0, prefix.size());
    return bench::measure_with_cuda(request);
  });
}
