// ferry-md's kernel on a GPU and on one core, from prepared parameters. It needs no RDKit.
#include "../../tests/md/prepared.hpp"
#include "gradient_timing.hpp"

#include <ferry/ferry.hpp>

#include <iomanip>

namespace {

template <class T>
void compare(ferry::target gpu, const std::string& name, const char* precision) {
  const prepared::molecule subject = prepared::read(name);
  const auto time_on = [&](ferry::target where, std::size_t replicas) {
    return ferry::call(where, bench::seconds_per_gradient<T>, subject.field, subject.positions, replicas, 1000U);
  };
  constexpr std::size_t rounds = 5;
  std::vector<std::array<double, 3>> results;
  for (std::size_t round = 0; round < rounds; ++round) {
    const double on_gpu = time_on(gpu, std::size_t{1} << 16U);
    const double on_core = time_on(ferry::host(), 64);
    results.push_back({on_core / on_gpu, on_gpu, on_core});
  }
  std::ranges::sort(results);
  const auto [ratio, on_gpu, on_core] = results[rounds / 2];
  std::cout << std::setprecision(3) << name << ", " << precision << ": " << 1e9 * on_gpu << " ns on the GPU, "
            << 1e9 * on_core << " ns on one core; " << ratio << " times as fast\n";
}

}  // namespace

int main(int argc, char** argv) {
  const ferry::runtime runtime(argc, argv, {.targets = 0});
  const std::vector<ferry::target> gpus = ferry::targets(ferry::device::cuda);
  if (gpus.empty()) {
    std::cout << "ferry-md on a GPU: not run. " << ferry::why_missing(ferry::device::cuda).at(0) << '\n';
    return 0;
  }
  const char* const lanes = md::lane_instruction_set();
  std::cout << "Energy and gradient of one replica on " << gpus[0].info().name << ", against a core with "
            << (lanes != nullptr ? lanes : "no Highway, which is not the tuned baseline") << '\n';
  for (const char* name : {"paracetamol", "sildenafil"}) {
    compare<float>(gpus[0], name, "single");
    compare<double>(gpus[0], name, "double");
  }
}
