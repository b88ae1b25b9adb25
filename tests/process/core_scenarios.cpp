// How the targets of a machine share its cores.
#include "support/scenario.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <thread>

namespace {

/// Each index waits for the other, so it returns only if it gets a second core. Each `Kernel` has a first run.
template <int Kernel>
void run_two_at_once(bool then_die) {
  std::atomic<int> arrived{0};
  ferry::parallel_for(2, [&](std::size_t /*i*/) {
    for (++arrived; arrived != 2;) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    if (then_die) kill(getpid(), SIGKILL);
  });
}

SCENARIO(lone_loops) {
  const ferry::runtime runtime(argc, argv);
  const ferry::target first = ferry::targets().at(0);
  const ferry::target second = ferry::targets().at(1);
  ferry::call(first, run_two_at_once<0>, false);
  ferry::call(second, run_two_at_once<0>, false);
  ferry::graph graph;
  graph.submit(run_two_at_once<1>, false);
  graph.wait();
  ferry::spmd(ferry::targets(), [](ferry::team team) {
    if (team.rank() == 1) run_two_at_once<2>(false);
    team.barrier();
  });
  std::cout << "done\n";
}

SCENARIO(death_with_borrowed_cores) {
  const ferry::runtime runtime(argc, argv, {.targets = 2});
  support::print_error_of([] { ferry::call(ferry::targets()[0], run_two_at_once<0>, true); });
  ferry::call(ferry::targets()[1], run_two_at_once<0>, false);
  std::cout << "done\n";
}

/// What the host and the two targets of `owner_wakes` tell each other, outside ferry.
struct progress {
  static std::string path(const char* step) { return std::string(std::getenv("TEST_FOLDER")) + "/" + step; }
  static void reach(const char* step) { std::fclose(std::fopen(path(step).c_str(), "w")); }
  static bool has_reached(const char* step) { return ::access(path(step).c_str(), F_OK) == 0; }
  static void await(const char* step) {
    while (!has_reached(step)) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
};

/// A loop of one index per chunk. Returns how many ran on another thread though the owner of its core was awake.
int count_late_borrowings() {
  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<int> late{0};
  ferry::parallel_for(200, [&](std::size_t /*i*/) {
    if (std::this_thread::get_id() != caller) {
      if (progress::has_reached("woke")) ++late;
      progress::reach("borrowed");
    }
    progress::await("woke");
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  });
  return late;
}

SCENARIO(owner_wakes) {
  const ferry::runtime runtime(argc, argv);
  ferry::future<int> late = ferry::async(ferry::targets().at(0), count_late_borrowings);
  progress::await("borrowed");
  ferry::post(ferry::targets().at(1), [] {
    progress::reach("woke");
    progress::await("counted");
  });
  std::cout << late.get() << ' ';
  std::cout << ferry::call(ferry::targets().at(0), count_late_borrowings) << '\n';
  progress::reach("counted");
}

void print_sums() {
  const auto term = [](std::size_t i) { return std::sin(static_cast<float>(i)) * 1000; };
  const auto in_order = [](float left, float right) { return left + right; };
  std::cout << std::hexfloat;
  for (const std::size_t count : {7U, 100U, 1024U, 1025U, 600'001U}) {
    std::cout << ferry::parallel_reduce(count, 0.0F, std::plus<>{}, term) << ' '
              << ferry::parallel_reduce(count, 0.0F, in_order, term) << ' '
              << ferry::parallel_reduce({count / 7, 9}, 0.0F, std::plus<>{},
                                        [=](std::size_t i, std::size_t j) { return term(9 * i + j); })
              << ' ';
  }
  std::cout << std::endl;  // NOLINT(performance-avoid-endl)
}

/// A line from the host, one from a target alone, and one from each target while all are at it.
SCENARIO(bits_of_sums) {
  const ferry::runtime runtime(argc, argv);
  print_sums();
  ferry::call(ferry::targets().front(), print_sums);
  ferry::broadcast(ferry::targets(), print_sums);
}

/// Arguments: a library, its function that gives a count of threads, and whether it is loaded "before" or "after" the
/// runtime. With a fourth, the program sets 3 threads by that function. Prints the host's count, then the targets'.
SCENARIO(threads_of_a_library) {
  static char** const arguments = argv + 2;
  static constexpr auto find = [](const char* name) { return dlsym(dlopen(arguments[0], RTLD_NOW), name); };
  if (std::string(arguments[2]) == "before") find(arguments[1]);
  if (argc > 5) reinterpret_cast<void (*)(int)>(find(arguments[3]))(3);
  const ferry::runtime runtime(argc, argv);
  const auto count_threads = [] { return reinterpret_cast<int (*)()>(find(arguments[1]))(); };
  std::cout << count_threads();
  for (const int count : ferry::broadcast(ferry::targets(), count_threads)) std::cout << ' ' << count;
}

}  // namespace
