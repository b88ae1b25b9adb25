// What a graph's loops promise a right program.
#include "task/loop_support.hpp"

#include <cmath>
#include <set>
#include <thread>

namespace loop_test {

void note_target(size_t i, view<number> where) { where[i] = ferry::this_target().id(); }

/// The other tests rely on it.
TEST_F(cpu_graph_loops, many_indices_are_cut_over_all_targets) {
  ferry::graph graph;
  const auto where = graph.array<number>(many);
  graph.parallel_for(many, fn<note_target>, out(where));
  const numbers found = graph.read(where);
  EXPECT_EQ(std::set(found.begin(), found.end()).size(), ferry::targets().size());
}

TEST_F(graph_loops, ranges_that_are_empty_or_smaller_than_the_number_of_targets) {
  ferry::graph graph(loop_targets());
  const auto none = graph.array<number>(0);
  graph.parallel_for(0, fn<add_index>, none).get();
  EXPECT_EQ(sum_of(graph, none).get(), 0);

  for (size_t count = 0; count <= 4; ++count) {
    SCOPED_TRACE(count);
    const auto keys = graph.array("keys", numbers{3, 3, 0, 3, 1});
    const auto counts = graph.array<number>(4);
    graph.parallel_for(range(1, 1 + count), fn<count_key>, keys, through(counts, keys));
    graph.parallel_for(range(4 - count, 4), fn<add_index>, counts);
    const std::vector<numbers> expected{{0, 0, 0, 0}, {0, 0, 0, 4}, {1, 0, 2, 4}, {1, 1, 2, 5}, {1, 2, 2, 5}};
    EXPECT_EQ(graph.read(counts), expected[count]);
    EXPECT_EQ(sum_of(graph, keys.slice(0, count)).get(), (numbers{0, 3, 6, 6, 9}[count]));
  }
}

FERRY_KERNEL inline void wrap_far(size_t i, view<const number> from, view<number> to) {
  to[i] = from[(i + 7) % from.extent(0)];
}

TEST_F(graph_loops, a_footprint_may_be_wider_than_its_array) {
  ferry::graph graph(loop_targets());
  const auto from = graph.array("from", counting(3));
  const auto to = graph.array<number>(3);
  graph.parallel_for(3, fn<wrap_far>, around(from, 7, ferry::periodic), to);
  EXPECT_EQ(graph.read(to), (numbers{1, 2, 0}));
  graph.parallel_for(3, fn<wrap_far>, around(to, 1000), from);
  EXPECT_EQ(graph.read(from), (numbers{2, 0, 1}));
}

/// Terms of such varied sizes that any other order of additions changes their sum.
double uneven(size_t i) { return std::ldexp(std::sin(static_cast<double>(i)), static_cast<int>(i * 7 % 40)); }

FERRY_KERNEL inline double cell_of(size_t i, size_t j, view<const double, 2> from) { return from(i, j); }
FERRY_KERNEL inline float float_of(size_t i, view<const double> from) { return static_cast<float>(from[i]); }

std::vector<double> uneven_sums(const std::vector<ferry::target>& targets) {
  ferry::graph graph(targets);
  const auto line = graph.array("line", tabulated(3 * many + 1, uneven));
  const auto square = graph.array<double>(2 * side, side);
  graph.write(square, tabulated(square.size(), uneven));
  std::vector<double> sums;
  for (int repeat = 0; repeat < 3; ++repeat) {
    sums.push_back(graph.parallel_reduce(range(5, line.size()), 0.0F, std::plus<>{}, fn<float_of>, line).get());
    const range<2> inside({1, 2}, {2 * side - 3, side});
    sums.push_back(graph.parallel_reduce(inside, 0.0, std::plus<>{}, fn<cell_of>, square).get());
  }
  return sums;
}

TEST_F(graph_loops, a_reduction_has_the_same_bits_on_any_number_of_targets_of_a_kind) {
  std::vector<ferry::target> targets = ferry::targets(tested_kind());
  const std::vector<double> on_one = uneven_sums({targets.back()});
  EXPECT_EQ(on_one[0], on_one[4]);
  EXPECT_EQ(on_one[1], on_one[5]);
  for (; targets.size() > 1; targets.pop_back()) EXPECT_EQ(uneven_sums(targets), on_one);
}

TEST_F(graph_loops, minimum_and_maximum_find_the_extremes_and_never_hide_a_nan) {
  static_assert(ferry::detail::commutes<ferry::maximum, double> && ferry::detail::commutes<ferry::minimum, int>);
  ferry::graph graph(loop_targets());
  const auto values = graph.array(tabulated(many, [](size_t i) { return static_cast<double>((i + 900) % many); }));
  const auto least = [&] { return graph.parallel_reduce(many, 1e9F, ferry::minimum{}, fn<float_of>, values).get(); };
  const auto most = [&] { return graph.parallel_reduce(many, -1.0F, ferry::maximum{}, fn<float_of>, values).get(); };
  EXPECT_EQ(least(), 0);
  EXPECT_EQ(most(), many - 1);
  graph.write(values.slice(many / 3, 1), {std::nan("")});
  EXPECT_TRUE(std::isnan(least()));
  EXPECT_TRUE(std::isnan(most()));
}

TEST_F(graph_loops, an_array_is_made_from_any_contiguous_range) {
  ferry::graph graph(loop_targets());
  const number plain[] = {4, 5, 6};
  EXPECT_EQ(graph.read(graph.array(plain)), counting(3, 4));
  EXPECT_EQ(graph.read(graph.array<number>("span", std::span(plain).first(2))), counting(2, 4));
  EXPECT_EQ(graph.array("none", numbers()).size(), 0U);
  EXPECT_CONTAINS(message_of([&] { graph.write(graph.array("named", plain), {1}); }), "named");

  using pair = std::array<size_t, 2>;  // Braces are still extents.
  static_assert(std::is_same_v<decltype(graph.array<pair>("pairs", {3, 4})), ferry::array<pair, 2>>);
}

template <class Ends, class Terms, class Sum>
FERRY_KERNEL inline void exchange(size_t edge, Ends ends, Terms terms, Sum gains, Sum losses) {
  gains(ends(edge, 0)) += terms[edge];
  losses(ends(edge, 1)) -= terms[edge];
  gains(ends(edge, 1)) += 0.5 * terms[edge];
}

/// Edges within `reach` of a line of nodes, of which the first is also an end of every hundredth.
numbers edges_within(size_t reach, size_t nodes) {
  std::mt19937 random(2);
  return tabulated(2 * many, [&](size_t k) {
    return static_cast<number>(k % 200 == 1 ? 0 : (k * nodes / (2 * many) + random() % reach) % nodes);
  });
}

TEST_F(cpu_graph_loops, accumulators_through_a_mesh_in_any_order_add_as_the_serial_loop_does) {
  constexpr size_t nodes = many / 4;
  const std::vector<double> serial_terms = tabulated(many, uneven);
  for (const auto& targets : {std::vector{b()}, std::vector{ferry::host(), c()}, ferry::targets()}) {
    ferry::graph graph(targets);
    const auto terms = graph.array("terms", serial_terms);
    const auto ends = graph.array<number>("ends", many, 2);
    const auto sums = graph.array<double>("sums", nodes);
    std::vector<double> serial_sums(nodes);
    for (const size_t reach : {size_t{10}, nodes}) {
      const numbers serial_ends = edges_within(reach, nodes);
      graph.write(ends, serial_ends);
      const ferry::tile<const number, 2> ends_tile(serial_ends.data(), {many, 2});
      const ferry::tile<double> sums_tile(serial_sums.data(), {nodes});
      for (int step = 0; step < 3; ++step) {
        graph.parallel_for(many, fn<exchange<view<const number, 2>, view<const double>, accumulator<double>>>, ends,
                           terms, through(sums, ends), through(sums, ends));
        for (size_t e = 0; e < many; ++e) exchange(e, ends_tile, serial_terms.data(), sums_tile, sums_tile);
      }
      EXPECT_ELEMENTS(graph.read(sums), serial_sums) << targets.size() << " targets, and a reach of " << reach;
    }
  }
}

TEST_F(graph_loops, a_mesh_in_no_order_is_gathered_and_scattered) {
  ferry::graph graph(loop_targets());
  const numbers order = shuffled(many);
  const auto places = graph.array("places", order);
  auto now = graph.array("now", counting(many));
  auto next = graph.array<number>("next", many);
  numbers expected = counting(many);
  for (int step = 0; step < 4; ++step) {
    graph.parallel_for(many, fn<gather_element>, places, through(now, places), out(next));
    graph.parallel_for(many, fn<count_key>, places, through(next, places));
    std::swap(now, next);
    expected = tabulated(many, [&](size_t i) { return expected[static_cast<size_t>(order[i])] + 1; });
  }
  EXPECT_ELEMENTS(graph.read(now), expected);
}

struct totals {
  accumulator<float> floats;
  accumulator<long> longs;
  accumulator<ferry::complex<double>> complexes;
};

FERRY_KERNEL inline void add_to_each(size_t i, view<const number> keys, totals to) {
  to.floats(keys[i]) += 0.5F;
  to.longs(keys[i]) -= 1L << 40;
  to.complexes(keys[i]) += ferry::complex<double>(1, -2);
}

TEST_F(graph_loops, accumulators_hold_numbers_of_each_kind) {
  ferry::graph graph(loop_targets());
  const auto keys = graph.array("keys", tabulated(many, [](size_t i) { return static_cast<number>(i % 3); }));
  const auto floats = graph.array("floats", std::vector<float>(3, 1));
  const auto longs = graph.array<long>(3);
  const auto complexes = graph.array<ferry::complex<double>>(3);
  graph.parallel_for(many, fn<add_to_each>, keys, ferry::fields(whole(floats), through(longs, keys), whole(complexes)));
  graph.parallel_for(many, fn<add_to_each>, keys,
                     ferry::fields(through(floats, keys), whole(longs), through(complexes, keys)));
  constexpr long each = 2 * many / 3;
  EXPECT_EQ(graph.read(floats), std::vector<float>(3, 1 + 0.5F * each));
  EXPECT_EQ(graph.read(longs), std::vector<long>(3, -(each << 40)));
  EXPECT_EQ(graph.read(complexes), std::vector(3, ferry::complex<double>(each, -2 * each)));
}

struct coarsen {
  FERRY_KERNEL void operator()(size_t i, size_t j, view<const number> fine, view<number, 2> coarse) const {
    coarse(i, j) = fine[2 * i * width + 2 * j] + fine[(2 * i + 1) * width + 2 * j + 1];
  }

  size_t width;
};

TEST_F(graph_loops, a_function_object_reads_a_flat_array_of_another_rank_through_covering) {
  constexpr size_t width = 2 * side;
  ferry::graph graph(loop_targets());
  const auto fine = graph.array("fine", counting(width * width));
  const auto coarse = graph.array<number>("coarse", side, side);
  const auto rows = [](range<2> cells) { return range(2 * cells.begin(0) * width, 2 * cells.end(0) * width); };
  graph.parallel_for({side, side}, coarsen{width}, covering(fine, rows), out(coarse));
  EXPECT_ELEMENTS(graph.read(coarse), tabulated(side * side, [](size_t k) {
                    return static_cast<number>(4 * (k / side * width + k % side) + width + 1);
                  }));
}

struct shift_by {
  FERRY_KERNEL void operator()(size_t i, view<const number> from, view<number> to) const { to[i] = from[i + distance]; }

  size_t distance;
};

TEST_F(graph_loops, a_repeated_loop_follows_the_state_of_its_kernel_and_of_its_covering) {
  ferry::graph graph(loop_targets());
  const auto from = graph.array<number>("from", 2 * many);
  const auto to = graph.array<number>("to", many);
  for (const size_t distance : {size_t{0}, size_t{0}, many, size_t{1}, many}) {
    const auto shifted = [distance](range<1> at) { return range(at.begin(0) + distance, at.end(0) + distance); };
    graph.parallel_for(2 * many, fn<set_element>, out(from), 0);
    graph.parallel_for(2 * many, fn<add_index>, from);
    graph.parallel_for(many, shift_by{distance}, covering(from, shifted), to);
    EXPECT_ELEMENTS(graph.read(to), counting(many, static_cast<number>(distance)));
  }
}

TEST_F(graph_loops, slices_of_one_array_that_do_not_overlap_are_separate_arguments) {
  ferry::graph graph(loop_targets());
  const auto both = graph.array("both", counting(2 * many));
  graph.parallel_for(many, fn<copy_element>, both.slice(many, many), out(both.slice(0, many)));
  EXPECT_ELEMENTS(graph.read(both), tabulated(2 * many, [](size_t i) { return static_cast<number>(many + i % many); }));
}

TEST_F(graph_loops, an_index_may_reach_its_own_element_through_two_arguments) {
  ferry::graph graph(loop_targets());
  const auto values = graph.array("values", counting(many));
  graph.parallel_for(many, fn<copy_element>, values, values);
  EXPECT_ELEMENTS(graph.read(values), counting(many));
}

struct offset_line {
  view<number> values;
  long offset;
};

struct nested_line {
  offset_line line;
  long divisor;
};

FERRY_KERNEL inline long subtract_mean(size_t i, nested_line all) {
  all.line.values[i] -= static_cast<number>(all.line.offset / all.divisor);
  return all.line.values[i];
}

TEST_F(graph_loops, a_reduction_stands_for_its_value_before_and_after_it_is_ready) {
  ferry::graph graph(loop_targets());
  const auto values = graph.array("values", numbers(many, 64));
  ferry::future<long> first = sum_of(graph, values);
  const auto subtract = [&](const ferry::future<long>& sum, long divisor) {
    const auto all = ferry::fields(ferry::fields(values, sum), divisor);
    return graph.parallel_reduce(many, 0L, std::plus<>{}, fn<subtract_mean>, all);
  };
  ferry::future<long> last = subtract(first, 2 * many);
  for (int step = 0; step < 3; ++step) last = subtract(last, 2 * many);  // Each replaces one that is still to be used.
  EXPECT_EQ(last.get(), 4 * many);
  EXPECT_TRUE(first.ready());
  EXPECT_EQ(subtract(first, many).get(), -60 * long{many});
  EXPECT_EQ(first.get(), 64 * many);
}

TEST_F(graph_loops, arrays_may_be_dropped_while_their_loops_are_pending) {
  ferry::graph graph(loop_targets());
  std::vector<ferry::future<long>> sums;
  for (number round = 0; round < 6; ++round) {
    const auto keys = graph.array<number>(many);
    const auto counts = graph.array<number>(many);
    graph.parallel_for(many, fn<set_element>, out(keys), round * 3000);
    graph.parallel_for(many, fn<count_key>, keys, through(counts, keys));
    sums.push_back(sum_of(graph, counts.slice(0, 10'000)));
  }
  for (size_t round = 0; round < sums.size(); ++round) EXPECT_EQ(sums[round].get(), round < 4 ? many : 0);
}

long sum_after_steps(ferry::graph& graph, int steps) {
  const auto values = graph.array<number>(many);
  for (int step = 0; step < steps; ++step) graph.parallel_for(many, fn<add_index>, values);
  return sum_of(graph, values).get();
}

constexpr long sum_of_indices = many * (many - 1) / 2;

TEST_F(graph_loops, threads_share_a_graph_and_a_target_has_one_of_its_own) {
  const auto in_a_graph_of = [](const std::vector<ferry::target>& targets) {
    ferry::graph own(targets);
    return sum_after_steps(own, 3);
  };
  ferry::future<long> on_a_target = ferry::async(b(), in_a_graph_of, loop_targets());
  ferry::graph graph(loop_targets());
  std::thread other([&graph] { EXPECT_EQ(sum_after_steps(graph, 5), 5 * sum_of_indices); });
  EXPECT_EQ(sum_after_steps(graph, 4), 4 * sum_of_indices);
  other.join();
  EXPECT_EQ(on_a_target.get(), 3 * sum_of_indices);
}

/// Long enough for later runs to be sampled, and for the cut to follow the speeds.
TEST_F(cpu_graph_loops, a_long_stream_of_steps_stays_right_while_one_target_is_slow) {
  constexpr number steps = 120;
  const auto add_left = [slow = b()](size_t i, view<const number> from, view<number> to) {
    if (i % 1000 == 0 && ferry::this_target() == slow) std::this_thread::sleep_for(200us);
    to[i] = from[(i + many - 1) % many] + 1;
  };
  ferry::graph graph;
  auto now = graph.array("now", counting(many));
  auto next = graph.array<number>("next", many);
  for (number step = 0; step < steps; ++step) {
    graph.parallel_for(many, add_left, around(now, 1, ferry::periodic), out(next));
    std::swap(now, next);
  }
  EXPECT_ELEMENTS(graph.read(now),
                  tabulated(many, [](size_t i) { return static_cast<number>((i + many - steps) % many) + steps; }));
}

}  // namespace loop_test
