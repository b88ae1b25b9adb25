#include "support/scenario.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <fstream>
#include <new>
#include <numeric>

namespace {

std::atomic<long> allocations{0};

}  // namespace

// Counted rather than replaced, so that the sanitizers keep their own.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" void* __real__Znwm(std::size_t size);
extern "C" void* __real_realloc(void* memory, std::size_t size);
extern "C" void* __wrap__Znwm(std::size_t size) {
  ++allocations;
  return __real__Znwm(size);
}
extern "C" void* __wrap_realloc(void* memory, std::size_t size) {
  ++allocations;
  return __real_realloc(memory, size);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace {

using support::print_error_of;
using support::same;

SCENARIO(allocations_of_small_calls) {
  const ferry::runtime runtime(argc, argv, {.targets = 1});
  const ferry::target t = ferry::targets().front();
  const auto everywhere = [t] { return allocations + ferry::call(t, [] { return allocations.load(); }); };
  const auto work = [t] {
    for (int i = 0; i < 10'000; ++i) {
      ferry::post(t, same, i);
      ferry::async(t, same, ferry::call(t, [](std::string_view text) { return text.front(); }, "text")).get();
    }
  };
  everywhere();
  work();
  const long before = everywhere();
  work();
  std::cout << everywhere() - before << '\n';
}

SCENARIO(more_waiting_calls_than_stacks) {
  const ferry::runtime runtime(argc, argv, {.targets = 1});
  std::vector<ferry::future<int>> results(80'000);
  for (auto& result : results)
    result = ferry::async(ferry::targets().front(), [] { return ferry::call(ferry::host(), same, 1); });
  const std::vector<int> ones = ferry::when_all(results).get();
  std::cout << std::accumulate(ones.begin(), ones.end(), 0) << '\n';
}

SCENARIO(large_stacks) {
  const ferry::runtime runtime(argc, argv, {.targets = 1, .stack_size = std::size_t{64} << 20U});
  std::cout << ferry::call(ferry::targets().front(), [] { return +std::array<volatile char, 48U << 20U>{5}.front(); })
            << '\n';
}

SCENARIO(large_buffer) {
  const ferry::runtime runtime(argc, argv);
  const std::vector<char> ones(std::size_t{256} << 20U, 1);
  const ferry::buffer<char> data(ferry::targets().front(), ones.size());
  ferry::copy(ones, data);
  std::cout << ferry::call(
      data.target(), [](std::span<const char> x) { return std::accumulate(x.begin(), x.end(), 0L); }, data);
}

SCENARIO(past_four_gibibytes) {
  const ferry::runtime runtime(argc, argv, {.targets = 1});
  constexpr std::size_t size = (std::size_t{1} << 32U) + 4099;
  void* untouched = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(untouched, size, MADV_HUGEPAGE);
  const std::span<char> bytes(static_cast<char*>(untouched), size);
  bytes[size / 2] = 2;
  bytes.back() = 3;
  const auto probe = [](std::span<const char> x) { return x.size() == size && x[size / 2] == 2 && x.back() == 3; };
  const ferry::target t = ferry::targets().front();
  std::cout << ferry::call(t, probe, bytes);
  const ferry::buffer<char> data(t, size);
  ferry::copy(bytes, data);
  std::cout << ferry::call(t, probe, data);
}

/// Leaves this process room for 100 MiB more.
void limit_memory() {
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlimit limit{pages * static_cast<std::size_t>(getpagesize()) + (100U << 20U), RLIM_INFINITY};
  setrlimit(RLIMIT_AS, &limit);
}

SCENARIO(no_memory_for_a_message) {
  const ferry::runtime runtime(argc, argv, {.targets = 2});
  const std::vector<ferry::target> all = ferry::targets();
  constexpr std::size_t size = std::size_t{300} << 20U;
  ferry::call(all[0], limit_memory);
  print_error_of([&] { ferry::call(all[0], [](std::string_view /*text*/) {}, std::string(size, 'x')); });
  std::cout << ferry::call(all[0], same, 1) << '\n';
  limit_memory();
  print_error_of([&] { ferry::call(all[1], [] { return std::string(size, 'x'); }); });
  std::cout << ferry::call(all[1], same, 2) << '\n';
}

int steps = 0;

void print_steps_since_the_third() {
  if (steps != 0) std::cout << steps - 3 << '\n';
}

void call_in(ferry::target busy) { ferry::call(busy, print_steps_since_the_third); }

/// One sender keeps a target busy, and another gets in one call. Prints how many of the first's ran in between.
SCENARIO(two_senders) {
  const ferry::runtime runtime(argc, argv, {.targets = 2});
  const ferry::target t = ferry::targets()[0];
  ferry::call(ferry::targets()[1], call_in, t);  // The first use of a callable is slow.
  const auto step = [](ferry::target other) {
    if (++steps == 3) ferry::post(other, call_in, ferry::this_target());
    usleep(5000);
  };
  std::array<ferry::future<void>, 3> window;
  for (std::size_t i = 0; i < 100; ++i) {
    if (window.at(i % 3).valid()) window.at(i % 3).get();
    window.at(i % 3) = ferry::async(t, step, ferry::targets()[1]);
  }
}

}  // namespace
