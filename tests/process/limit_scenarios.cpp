#include "support/scenario.hpp"

#include <sys/mman.h>

#include <atomic>
#include <cstdlib>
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

int same(int x) { return x; }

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

int recurse(ferry::target other) { return ferry::call(other, recurse, ferry::this_target()); }

SCENARIO(endless_recursion) {
  const ferry::runtime runtime(argc, argv, {.targets = 2, .stack_size = std::size_t{64} << 10U});
  print_error_of([] { ferry::call(ferry::targets().front(), recurse, ferry::targets().back()); });
  std::cout << ferry::call(ferry::targets().front(), same, 1) << '\n';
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

}  // namespace
