// For tests of a graph's loops. They run on the targets of the kind `TEST_DEVICE`, and with `TEST_BESIDE_CPUS` on the
// CPU targets too.
#pragma once

#include "device/devices.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <random>
#include <vector>

namespace loop_test {

using namespace support;
using ferry::accumulator;
using ferry::around;
using ferry::between;
using ferry::covering;
using ferry::fn;
using ferry::out;
using ferry::range;
using ferry::through;
using ferry::view;
using ferry::whole;
using std::size_t;
using numbers = std::vector<number>;

/// Enough indices for each target of a test to have some pages of an array.
inline constexpr size_t many = 24'000;

/// The side of a square with about as many.
inline constexpr size_t side = 155;

inline bool is_beside_cpus() { return std::getenv("TEST_BESIDE_CPUS") != nullptr; }

inline std::vector<ferry::target> loop_targets() {
  std::vector<ferry::target> targets = ferry::targets(tested_kind());
  if (is_beside_cpus()) targets.insert(targets.end(), {a(), c()});
  return targets;
}

using graph_loops = needs_device;

/// For what only CPU targets promise.
class cpu_graph_loops : public testing::Test {
 protected:
  void SetUp() override {
    if (tested_kind() != ferry::device::cpu) GTEST_SKIP() << "it is for CPU targets";
  }
};

/// The numbers below `count`, in a random order.
inline numbers shuffled(size_t count, unsigned seed = 1) {
  numbers order = counting(count);
  std::shuffle(order.begin(), order.end(), std::mt19937(seed));
  return order;
}

/// `f(i)` for each `i` below `count`.
template <class F>
auto tabulated(size_t count, F f) {
  std::vector<decltype(f(count))> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = f(i);
  return values;
}

/// Names only the first difference, where EXPECT_EQ would print the start of both.
template <class T>
testing::AssertionResult are_equal(const std::vector<T>& found, const std::vector<T>& expected) {
  if (found.size() != expected.size()) return testing::AssertionFailure() << "the sizes differ";
  const auto [ours, theirs] = std::mismatch(found.begin(), found.end(), expected.begin());
  if (ours == found.end()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "element " << ours - found.begin() << " of " << found.size() << " is " << *ours
                                     << ", not " << *theirs;
}

#define EXPECT_ELEMENTS(found, ...) EXPECT_TRUE(are_equal(found, __VA_ARGS__))

FERRY_KERNEL inline void set_element(size_t i, view<number> to, number value) { to[i] = value; }
FERRY_KERNEL inline void add_index(size_t i, view<number> to) { to[i] += static_cast<number>(i); }
FERRY_KERNEL inline void copy_element(size_t i, view<const number> from, view<number> to) { to[i] = from[i]; }
FERRY_KERNEL inline long element_of(size_t i, view<const number> from) { return from[i]; }

FERRY_KERNEL inline void gather_element(size_t i, view<const number> places, view<const number> from, view<number> to) {
  to[i] = from[places[i]];
}

FERRY_KERNEL inline void count_key(size_t i, view<const number> keys, accumulator<number> counts) {
  counts(keys[i]) += 1;
}

inline ferry::future<long> sum_of(ferry::graph& graph, const ferry::array<number>& values) {
  return graph.parallel_reduce(values.size(), 0L, std::plus<>{}, fn<element_of>, values);
}

}  // namespace loop_test
