#include "support/scenario.hpp"

#include <alloca.h>

#include <numeric>
#include <thread>

namespace stacks {
namespace {

using namespace std::chrono_literals;
using support::print_error_of;
using support::same;

/// Touches only the far end of its frame, as a program that skips the guard does.
[[gnu::noinline]] int use_frame(std::size_t mebibytes) {
  auto* const frame = static_cast<volatile char*>(alloca(mebibytes << 20U));
  frame[0] = 5;
  return frame[0];
}

SCENARIO(large_frame) {
  const ferry::runtime runtime(argc, argv);
  std::cout << ferry::call(ferry::targets().front(), use_frame, std::stoul(argv[2])) << '\n';
}

int waiting_calls = 0;
bool may_go_on = false;

ferry::future<void>& late_event() {
  static ferry::future<void> event;
  return event;
}

/// Has `count` calls wait on the first target at once, each with a stack, while `meanwhile` runs.
template <class Action>
void with_waiting_calls(int count, Action meanwhile) {
  const ferry::target t = ferry::targets().front();
  ferry::call(t, [] {
    late_event() = ferry::async(ferry::targets().back(), [] {
      while (!ferry::call(ferry::host(), [] { return may_go_on; })) std::this_thread::sleep_for(10ms);
    });
  });
  std::vector<ferry::future<int>> results(static_cast<std::size_t>(count));
  for (ferry::future<int>& result : results) {
    result = ferry::async(t, [] {
      const int own = ++waiting_calls;
      late_event().wait();
      return own % 2;
    });
  }
  std::cout << ferry::call(t, [] { return waiting_calls; }) << '\n';
  meanwhile(t);
  may_go_on = true;
  try {
    const std::vector<int> odd = ferry::when_all(results).get();
    std::cout << std::accumulate(odd.begin(), odd.end(), 0) << '\n';
  } catch (const ferry::target_lost&) {
    std::cout << "lost\n";
  }
}

SCENARIO(calls_that_wait_at_once) {
  const ferry::runtime runtime(argc, argv);
  with_waiting_calls(100'000, [](ferry::target /*t*/) {});
}

SCENARIO(large_frame_beside_waiting_calls) {
  const ferry::runtime runtime(argc, argv, {.stack_size = std::size_t{8} << 20U});
  with_waiting_calls(std::stoi(argv[2]),
                     [](ferry::target t) { print_error_of([t] { ferry::call(t, use_frame, 10); }); });
}

long fibonacci(int n) {
  if (n < 2) return n;
  ferry::future<long> left = ferry::async(ferry::targets()[n % 2 == 0 ? 0 : 1], fibonacci, n - 1);
  ferry::future<long> right = ferry::async(ferry::targets()[n % 2 == 0 ? 1 : 0], fibonacci, n - 2);
  return left.get() + right.get();
}

SCENARIO(branching_recursion) {
  const ferry::runtime runtime(argc, argv);
  std::cout << ferry::call(ferry::targets().front(), fibonacci, std::stoi(argv[2])) << '\n';
}

int recurse(ferry::target other) { return ferry::call(other, recurse, ferry::this_target()); }

SCENARIO(recursion_without_end) {
  const ferry::runtime runtime(argc, argv, {.targets = 2});
  print_error_of([] { ferry::call(ferry::targets().front(), recurse, ferry::targets().back()); });
  std::cout << ferry::call(ferry::targets().front(), same, 1) << '\n';
}

}  // namespace
}  // namespace stacks
