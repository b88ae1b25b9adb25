#include "support/scenario.hpp"

#include <chrono>
#include <thread>

/// Target 1 copies to itself, and then to target 2 while that is busy.
void count_down(std::span<std::size_t> x) {
  for (int round = 0; round < 3; ++round) {
    ferry::parallel_for(x.size(), [=](std::size_t i) { x[i] = x.size() - i; });
  }
  ferry::sort(x);
}

SCENARIO(traced_kernels) {
  const ferry::runtime runtime(argc, argv);
  for (const ferry::device kind : {ferry::device::cpu, ferry::device::emulated}) {
    const ferry::target where = ferry::targets(kind).front();
    ferry::call(where, count_down, ferry::buffer<std::size_t>(where, 100'000));
  }
}

SCENARIO(copy_in_a_call) {
  const ferry::runtime runtime(argc, argv, {.targets = 2});
  const std::vector<ferry::target> all = ferry::targets();
  constexpr std::size_t size = std::size_t{4} << 20U;
  const auto copy_to = [](ferry::target where) {
    ferry::copy(std::vector<char>(size), ferry::buffer<char>(where, size));
  };
  ferry::call(all[0], copy_to, all[0]);
  ferry::future<void> busy = ferry::async(all[1], [] { std::this_thread::sleep_for(std::chrono::milliseconds(100)); });
  ferry::call(all[0], copy_to, all[1]);
  busy.get();
}
