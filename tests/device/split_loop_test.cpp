// The loops of a graph, as kernels of each kind of device, and as nvcc compiles them.
#include "device/devices.hpp"
#include "device/repeated_steps.hpp"

#include <utility>

namespace split_loop_test {

using namespace support;
using ferry::view;
using std::size_t;

using split_loops = needs_device;

FERRY_KERNEL inline void spread(size_t i, size_t j, view<const number, 2> from, view<number, 2> to) {
  to(i, j) = from(i - 1, j) - from(i, j + 1) + from(i, j);
}

FERRY_KERNEL inline number element(size_t i, size_t j, view<const number, 2> of) { return of(i, j) % 7; }

FERRY_KERNEL inline number add(number one, number other) { return one + other; }

TEST_F(split_loops, a_stencil_and_a_sum_equal_their_serial_reading) {
  constexpr size_t rows = 300;
  constexpr size_t columns = 100;
  ferry::graph graph({gpu(), last_gpu()});
  auto from = graph.array<number>(rows, columns);
  auto to = graph.array<number>(rows, columns);
  std::vector<number> serial = counting(from.size());
  std::vector<number> serial_next(serial.size());
  graph.write(from, serial);
  for (int step = 0; step < 3; ++step) {
    graph.parallel_for(ferry::range<2>({1, 0}, {rows, columns - 1}), ferry::fn<spread>, ferry::around(from, 1), to);
    std::swap(from, to);
    for (size_t k = columns; k < serial.size(); ++k) {
      if (k % columns != columns - 1) serial_next[k] = serial[k - columns] - serial[k + 1] + serial[k];
    }
    serial.swap(serial_next);
  }
  number sum = 0;
  for (const number each : serial) sum += each % 7;
  EXPECT_EQ(graph.parallel_reduce({rows, columns}, 0, ferry::fn<add>, ferry::fn<element>, from).get(), sum);
  EXPECT_TRUE(graph.read(from) == serial);
}

struct push {
  FERRY_KERNEL void operator()(size_t edge, view<const int, 2> ends, view<const number> x,
                               ferry::accumulator<number> sums) const {
    sums(ends(edge, 0)) += factor * x[ends(edge, 1)];
  }

  number factor;
};

TEST_F(split_loops, a_scatter_to_both_ends_of_a_long_array_equals_its_serial_reading) {
  constexpr int nodes = 1'600'000;  // Four of CUDA's pages.
  constexpr int edges = 30'000;
  std::vector<int> serial_ends;
  std::vector<number> serial_sums(nodes);
  for (int edge = 0; edge < edges; ++edge) {
    serial_ends.insert(serial_ends.end(), {edge / 3, nodes - 1 - edge});
    serial_sums[static_cast<size_t>(edge / 3)] += 2 * 5 * serial_ends.back();
  }
  ferry::graph graph({gpu(), last_gpu()});
  const auto ends = graph.array<int>(edges, 2);
  const auto x = graph.array<number>(nodes);
  const auto sums = graph.array<number>(nodes);
  graph.write(ends, serial_ends);
  graph.write(x, counting(nodes));
  for (int step = 0; step < 2; ++step) {
    graph.parallel_for(edges, push{5}, ends, ferry::through(x, ends), ferry::through(sums, ends));
  }
  EXPECT_TRUE(graph.read(sums) == serial_sums);
}

FERRY_KERNEL inline void shift(size_t i, view<const number> from, view<number> to) { to[i] = from[i + 2]; }

TEST_F(split_loops, a_footprint_that_is_too_narrow_is_named) {
  ferry::graph graph({gpu()});
  const auto from = graph.array<number>("density", 100);
  const auto to = graph.array<number>(100);
  const auto run = [&] { graph.parallel_for(98, ferry::fn<shift>, ferry::around(from, 1), to).get(); };
  EXPECT_CONTAINS(message_of(run), "density");
}

TEST_F(split_loops, repeated_steps_equal_their_serial_reading) {
  repeated_steps::stirring loops;
  loops.run_steps(60);
  loops.check();
  repeated_steps::take_steps(loops.graph, 60, [&](int step) {
    for (const number addend : {1, 2, 3, 2, 5, step / 10}) loops.run(addend);
  });
  loops.check();
}

TEST_F(split_loops, repeated_steps_mix_with_tasks_and_spare_other_buffers) {
  repeated_steps::stirring loops;
  std::vector<ferry::buffer<number>> others;
  for (int round = 0; round < 3; ++round) {
    loops.run_steps(42);
    loops.run_as_task();
    others.emplace_back(gpu(), repeated_steps::size);
  }
  loops.check();
  for (const auto& each : others) EXPECT_EQ(contents(each), std::vector<number>(each.size()));
}

TEST_F(split_loops, each_failure_in_repeated_steps_has_its_own_loop) {
  repeated_steps::check_that_each_failure_has_its_loop();
}

}  // namespace split_loop_test
