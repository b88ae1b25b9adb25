#include "support/scenario.hpp"

#include <cstdio>
#include <fstream>
#include <sstream>
#include <thread>

namespace {

std::string loaded_drivers() {
  std::ostringstream maps;
  maps << std::ifstream("/proc/self/maps").rdbuf();
  const auto has = [&maps](const char* name) { return maps.str().find(name) != std::string::npos; };
  return std::string(has("libcuda.so") ? "C" : "-") + (has("libOpenCL.so") ? "O" : "-");
}

void print_loaded_drivers() {
  std::cout << loaded_drivers() << ' ' << ferry::call(ferry::targets().front(), loaded_drivers) << '\n';
}

SCENARIO(drivers_on_demand) {
  const ferry::runtime runtime(argc, argv);
  const ferry::buffer<int> x(ferry::targets().front(), 1000);
  ferry::copy(std::vector<int>(x.size()), x);
  ferry::call(x.target(), [](std::span<int> y) { ferry::parallel_for(y.size(), [=](std::size_t i) { ++y[i]; }); }, x);
  print_loaded_drivers();
  ferry::call(x.target(), ferry::targets, ferry::device::cuda);
  print_loaded_drivers();
}

/// Each runtime ends with work in flight.
SCENARIO(device_restarts) {
  for (int round = 0; round < 10; ++round) {
    const ferry::runtime runtime(argc, argv);
    const bool is_emulated = !ferry::targets(ferry::device::emulated).empty();
    const ferry::target gpu = ferry::targets(is_emulated ? ferry::device::emulated : ferry::device::cuda).front();
    const ferry::buffer<char> from(gpu, 10'000'000);
    const ferry::buffer<char> to(ferry::targets().front(), from.size());
    ferry::copy_async(from, to);
    const auto report = [](std::span<char> /*after the copy*/) {
      ferry::post(ferry::host(), [] { std::cout << "done\n"; });
    };
    ferry::post(gpu, report, from);
  }
}

/// The handler stands for a driver's, which is added after the runtime has started.
SCENARIO(exit_with_device_work) {
  const ferry::runtime runtime(argc, argv);
  const ferry::target gpu = ferry::targets(ferry::device::cuda).front();
  std::atexit([] { std::puts("driver ends"); });
  ferry::post(gpu, [] {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    std::puts("call ends");
  });
  std::exit(0);
}

struct failing_at_its_end {
  ~failing_at_its_end() {
    ferry::parallel_for(1, [](std::size_t i) { ferry::fail("too late", i); });
  }
};

SCENARIO(failed_device_destructor) {
  const ferry::runtime runtime(argc, argv);
  const ferry::target gpu = ferry::targets(ferry::device::emulated).front();
  ferry::make_remote<failing_at_its_end>(gpu);
  for (int i = 0; i < 3; ++i) std::cout << ferry::call(gpu, [] { return 1; });
}

SCENARIO(failed_device_post) {
  const ferry::runtime runtime(argc, argv);
  ferry::post(ferry::targets(ferry::device::cuda).front(), [] { throw std::runtime_error("nobody asked"); });
}

}  // namespace
