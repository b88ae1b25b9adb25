// Loops with accumulators on a target that has several cores, as the host has.
#include "task/loop_support.hpp"

#include <ferry/ferry.hpp>

#include <cmath>

namespace loop_test {

constexpr size_t strip_bins = 10;

/// Its sums depend on their order.
inline double term_of(size_t edge) {
  return std::ldexp(1 + 1 / static_cast<double>(edge + 3), static_cast<int>(edge % 40));
}

inline void add_to_ends(size_t edge, view<const number, 2> ends, accumulator<double> sums, accumulator<number> counts,
                        size_t bad_edge) {
  if (edge == bad_edge) ferry::fail("a bad edge", edge);
  sums(ends(edge, 0)) += term_of(edge);
  sums(ends(edge, 1)) -= term_of(edge);
  counts(edge % strip_bins) += 1;
}

TEST_F(cpu_graph_loops, the_cores_of_a_target_add_in_the_serial_order_and_keep_nothing_of_a_failed_run) {
  constexpr size_t nodes = many / 2;
  std::mt19937 random(5);
  const numbers serial_ends =
      tabulated(2 * many, [&](size_t k) { return static_cast<number>(std::min(k / 4 + random() % 100, nodes - 1)); });
  constexpr int steps = 3;
  std::vector<double> serial_sums(nodes);
  for (size_t k = 0; k < steps * serial_ends.size(); ++k) {
    const size_t end = k % serial_ends.size();
    serial_sums[static_cast<size_t>(serial_ends[end])] += end % 2 == 0 ? term_of(end / 2) : -term_of(end / 2);
  }

  for (const auto& targets : {std::vector{ferry::host()}, std::vector{ferry::host(), a()}}) {
    ferry::graph graph(targets);
    const auto ends = graph.array<number>("ends", many, 2);
    const auto sums = graph.array<double>("sums", nodes);
    const auto counts = graph.array<number>("counts", strip_bins);
    graph.write(ends, serial_ends);
    const auto step = [&](size_t bad_edge) {
      return graph.parallel_for(many, fn<add_to_ends>, ends, through(sums, ends), whole(counts), bad_edge);
    };
    step(many).get();
    EXPECT_THROW(step(many / 3).get(), ferry::error);
    graph.write(sums, std::vector<double>(nodes));
    graph.write(counts, numbers(strip_bins));
    for (int each = 0; each < steps; ++each) step(many);
    EXPECT_ELEMENTS(graph.read(sums), serial_sums);
    EXPECT_ELEMENTS(graph.read(counts), numbers(strip_bins, steps * many / strip_bins));
  }
}

}  // namespace loop_test
