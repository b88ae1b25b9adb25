#include "task/random_graphs.hpp"
#include "task/task_functions.hpp"

#include <atomic>
#include <set>
#include <span>

namespace graph_test {

template <std::size_t Rank>
void run_random_graph(unsigned seed, std::size_t side, int steps) {
  SCOPED_TRACE(testing::Message() << "rank " << Rank << ", seed " << seed);
  ferry::graph graph(ferry::targets(), {.max_pending = seed % 3 == 2 ? 5U : 1000U});
  random_graph<Rank>(graph, ferry::targets(), seed, side).run(steps, blend<Rank>);
  collect_errors(graph);
}

TEST(graphs, random_graphs_equal_their_serial_run) {
  for (unsigned seed = 0; seed < seed_count(4); ++seed) {
    run_random_graph<3>(seed, seed % 4 == 3 ? 160 : 12, seed % 4 == 3 ? 60 : 400);
  }
}

TEST(graphs, random_graphs_of_every_other_rank_equal_their_serial_run) {
  for (unsigned seed = 0; seed < seed_count(1); ++seed) {
    run_random_graph<1>(seed, 6, 150);
    run_random_graph<2>(seed, 12, 150);
    run_random_graph<4>(seed, 12, 200);
    run_random_graph<5>(seed, 160, 30);
    run_random_graph<6>(seed, 24, 200);
  }
}

TEST(graphs, an_array_has_up_to_six_dimensions_however_its_extents_are_written) {
  ferry::graph graph;
  const std::size_t n = 3;
  const ferry::array<int, 6> six = graph.array<int>("six", {2, n, 1, 4, 2, 5});
  EXPECT_EQ(six.size(), 240U);
  EXPECT_EQ(six.extent(3), 4U);
  EXPECT_EQ(graph.array<int>({2, n, 4, 5}).extent(3), 5U);
  EXPECT_EQ(graph.array<int>(2, n, 4, 5, 6).extent(4), 6U);
  EXPECT_EQ(graph.array<int>("one", ferry::shape(7)).size(), 7U);
  EXPECT_EQ(graph.read(graph.array<int>(2, n, 0, 5)), numbers());

  const auto mark = [](auto cells) { cells(0, 1, 0, 2, 1, 3) = static_cast<int>(cells.size()); };
  graph.submit(mark, inout(six.slice({1, 1, 0, 1, 0, 1}, {1, 2, 1, 3, 2, 4})));
  numbers expected(six.size());
  expected.back() = 48;
  EXPECT_EQ(graph.read(six), expected);
  EXPECT_EQ(graph.submit(sum_of, in(six.slice({1, 2, 0, 1, 0, 0}, {1, 1, 1, 3, 2, 5}))).get(), 48);
  EXPECT_CONTAINS(message_of([&] { graph.submit(sum_of, in(six.slice({0, 0, 0, 0, 0, 0}, {2, 2, 1, 4, 2, 5}))); }),
                  "six[0:2, 0:2, 0:1, 0:4, 0:2, 0:5] has gaps");
  EXPECT_CONTAINS(message_of([&] { static_cast<void>(six.slice({0, 0, 1, 0, 0, 0}, {1, 1, 1, 1, 1, 1})); }),
                  "at offset {0, 0, 1, 0, 0, 0} is out of range: there are {2, 3, 1, 4, 2, 5}");
}

TEST(graphs, a_range_slices_an_array_and_a_slice_of_one) {
  ferry::graph graph;
  const auto matrix = graph.array<int>(3, 4);
  graph.write(matrix, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
  const auto corner = matrix.slice(ferry::range<2>({1, 1}, {3, 4}));
  EXPECT_EQ(graph.read(corner), (numbers{5, 6, 7, 9, 10, 11}));
  EXPECT_EQ(graph.read(corner.slice(ferry::range<2>({1, 1}, {2, 3}))), (numbers{10, 11}));
  EXPECT_EQ(graph.array<int>(9).slice(ferry::range(9, 9)).size(), 0U);
  EXPECT_CONTAINS(message_of([&] { static_cast<void>(corner.slice(ferry::range<2>({1, 1}, {2, 4}))); }),
                  "the slice [1:2, 1:4] is out of range: there are {2, 3} elements");
}

TEST(graphs, a_tile_has_the_shape_of_its_slice_and_slices_nest) {
  ferry::graph graph;
  const ferry::array<int, 2> matrix = graph.array<int>(4, 5);
  const auto number = [](ferry::tile<int, 2> cells) {
    for (std::size_t i = 0; i < cells.size(); ++i)
      cells(i / cells.extent(1), i % cells.extent(1)) = static_cast<int>(i) + 1;
    return std::vector{cells.extent(0), cells.extent(1), cells.stride(0), cells.required_span_size()};
  };
  const auto shape = graph.submit(number, out(matrix.slice({1, 1}, {3, 4}).slice({1, 1}, {2, 3}))).get();
  EXPECT_EQ(shape, (std::vector<std::size_t>{2, 3, 5, 8}));
  EXPECT_EQ(graph.read(matrix.slice({2, 0}, {2, 5})), (numbers{0, 0, 1, 2, 3, 0, 0, 4, 5, 6}));
  EXPECT_EQ(graph.submit(sum_of, in(matrix.slice({3, 0}, {1, 5}))).get(), 15);
  EXPECT_EQ(graph.submit([](auto cells) { return cells(1, 2); }, in(matrix.slice({2, 1}, {2, 3}))).get(), 5);
}

TEST(graphs, values_captures_and_results_cross_as_in_a_call) {
  ferry::graph graph;
  const auto describe = [mark = '!'](const std::string& text, std::span<const int> sent, std::span<const int> held) {
    return text + std::to_string(sum_of(sent) + sum_of(held)) + mark;
  };
  EXPECT_EQ(graph.submit(describe, "sum ", numbers(100'000, 1), in(graph.array<int>(3))).get(), "sum 100000!");
  EXPECT_EQ(graph.submit(ferry::fn<sum_of>, numbers{1, 2}).then([](int sum) { return 2 * sum; }).get(), 6);
  EXPECT_EQ(graph.submit([] { return ferry::async(ferry::host(), target_id); }).get(), 0);
}

TEST(graphs, a_read_waits_only_for_its_writers_and_a_write_for_nobody) {
  ferry::graph graph;
  const auto data = graph.array<int>(4);
  const flag gate = flag::make();
  const auto sum_later = [gate](std::span<const int> values) {
    gate.await();
    return sum_of(values);
  };
  graph.write(data, numbers{1, 2, 3, 4});
  auto old_sum = graph.submit({.target = a()}, sum_later, in(data.slice(0, 2)));
  graph.submit({.target = b()}, add_to, inout(data.slice(2, 2)), 10);
  EXPECT_EQ(graph.read(data), (numbers{1, 2, 13, 14}));
  graph.write(data, numbers(4, 7));
  gate.raise();
  EXPECT_EQ(old_sum.get(), 3);
  EXPECT_EQ(graph.read(data), numbers(4, 7));
}

TEST(graphs, a_graph_goes_on_while_its_owner_is_outside_ferry) {
  ferry::graph graph;
  const auto data = graph.array<int>(10'000);
  const auto slow_step = [](std::span<int> values) {
    std::this_thread::sleep_for(2ms);
    add_to(values, 1);
  };
  for (std::size_t i = 0; i < 60; ++i) graph.submit({.target = ferry::targets()[i % 3]}, slow_step, inout(data));
  const flag done = flag::make();
  graph.submit([done](std::span<const int> /*values*/) { done.raise(); }, in(data));
  done.await();
  EXPECT_EQ(graph.read(data), numbers(10'000, 60));
}

TEST(graphs, ready_tasks_start_by_priority) {
  static numbers started;
  ferry::call(a(), [] { started.clear(); });
  ferry::graph graph({a()});
  {
    const busy_target busy(a());
    for (const int priority : {0, 0, 0, 0, 1, 5, 3})
      graph.submit({.priority = priority}, [=] { started.push_back(priority); });
    const ferry::buffer<int> answered_after_the_tasks_have_arrived(a(), 1);
  }
  graph.wait();
  EXPECT_EQ(ferry::call(a(), [] { return started; }), (numbers{5, 3, 1, 0, 0, 0, 0}));
}

TEST(graphs, of_tasks_that_become_ready_together_the_most_urgent_starts_first) {
  static int started = 0;
  ferry::call(a(), [] { started = 0; });
  ferry::graph graph({a()});
  const auto data = graph.array<int>(1);
  const flag gate = flag::make();
  graph.submit(await_flag, gate, inout(data));
  ferry::future<int> last;
  for (int priority = 0; priority < 40; ++priority) {
    last = graph.submit({.priority = priority}, [](std::span<const int> /*data*/) { return started++; }, in(data));
  }
  const ferry::buffer<int> answered_after_the_tasks_have_arrived(a(), 1);
  gate.raise();
  EXPECT_EQ(last.get(), 0);
}

TEST(graphs, independent_tasks_spread_over_the_targets) {
  ferry::graph graph;
  std::vector<ferry::future<int>> places;
  places.reserve(12);
  for (int i = 0; i < 12; ++i) {
    places.push_back(graph.submit([] {
      std::this_thread::sleep_for(10ms);
      return target_id();
    }));
  }
  const numbers ids = ferry::when_all(places).get();
  EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), 3U);
}

TEST(graphs, tasks_behind_one_that_takes_long_move_to_another_target_of_the_node) {
  const char* const transport = std::getenv("FERRY_TRANSPORT");
  const bool is_all_mpi = transport != nullptr && std::string_view(transport) == "mpi";
  if (is_all_mpi || a().info().host_name != b().info().host_name) GTEST_SKIP() << "the targets share no memory";
  ferry::graph graph({a(), b()});
  const auto data = graph.array<int>(8);
  const flag gate = flag::make();
  graph.submit(await_flag, gate, inout(graph.array<int>(1)));
  for (int i = 0; i < 400; ++i) graph.submit(add_to, inout(data.slice(i % 8, 1)), 1);
  EXPECT_EQ(graph.read(data), numbers(8, 50));
  gate.raise();
  graph.wait();  // Throws if the long task gave up before the others were through.
}

TEST(graphs, submit_waits_while_too_many_tasks_are_pending) {
  ferry::graph graph(ferry::targets(), {.max_pending = 4});
  const auto data = graph.array<int>(1);
  const flag gate = flag::make();
  std::atomic<int> submitted = 0;
  graph.submit(await_flag, gate, inout(data));
  std::thread submitter([&] {
    for (; submitted < 20; ++submitted) graph.submit(add_to, inout(data), 1);
  });
  while (submitted < 3) std::this_thread::sleep_for(1ms);
  std::this_thread::sleep_for(50ms);
  EXPECT_EQ(submitted, 3);
  gate.raise();
  submitter.join();
  EXPECT_EQ(graph.read(data), numbers{20});
}

TEST(graphs, several_threads_share_a_graph) {
  ferry::graph graph;
  const auto total = graph.array<int>(2);
  const auto contribute = [&] {
    for (int i = 0; i < 200; ++i) {
      const auto own = graph.array<int>(2);
      graph.write(own, numbers{1, 2});
      const auto pass_on = [](std::span<int> to, std::span<const int> from) {
        std::copy(from.begin(), from.end(), to.begin());
      };
      graph.submit(pass_on, ferry::reduction(total, 0, std::plus<>{}), in(own));
    }
  };
  std::thread other(contribute);
  contribute();
  other.join();
  EXPECT_EQ(graph.read(total), (numbers{400, 800}));
}

TEST(graphs, contributions_to_a_reduction_run_side_by_side) {
  ferry::graph graph;
  const auto largest = graph.array<int>(1);
  const flag first = flag::make();
  const flag second = flag::make();
  const auto meet = [](flag own, flag other, std::span<int> value, int offered) {
    own.raise();
    other.await();
    value[0] = std::max(value[0], offered);
  };
  const auto larger = ferry::reduction(largest, -100, [](int x, int y) { return std::max(x, y); });
  graph.write(largest, numbers{-7});
  graph.submit({.target = a()}, meet, first, second, larger, -3);
  graph.submit({.target = b()}, meet, second, first, larger, -200);
  EXPECT_EQ(graph.read(largest), numbers{-3});
}

template <std::size_t... Place>
void offer_own_place(ferry::graph& graph, const ferry::array<int>& totals, std::index_sequence<Place...> /*places*/) {
  constexpr std::size_t size = 1 << 20;
  const auto offer = [](auto... contributions) { ((contributions[0] = Place + 1), ...); };
  graph.submit(offer, ferry::reduction(totals.slice(Place * size, size), 0, std::plus<>{})...);
}

TEST(graphs, many_large_reductions_of_one_task_are_kept_apart) {
  ferry::graph graph({a()});
  const auto totals = graph.array<int>(9 << 20);
  offer_own_place(graph, totals, std::make_index_sequence<1>());
  offer_own_place(graph, totals, std::make_index_sequence<9>());
  for (int place = 0; place < 9; ++place)
    EXPECT_EQ(graph.read(totals.slice(place << 20, 1))[0], std::max(place + 1, 2));
}

TEST(graphs, a_reduction_does_not_wait_for_those_into_another_array) {
  ferry::graph graph({a()});
  const auto slow = graph.array<int>(1);
  const auto quick = graph.array<int>(1);
  const flag gate = flag::make();
  graph.submit([gate](std::span<int> /*held*/) { ferry::call(b(), [gate] { gate.await(); }); }, inout(slow));
  graph.submit(add_to, ferry::reduction(slow, 0, std::plus<>{}), 1);
  for (int i = 0; i < 300; ++i) graph.submit(add_to, ferry::reduction(quick, 0, std::plus<>{}), 1);
  EXPECT_EQ(graph.read(quick), numbers{300});
  gate.raise();
}

int count_leaves(int depth) {
  if (depth == 0) return 1;
  ferry::graph inner;
  const auto counts = inner.array<int>(3);
  for (int i = 0; i < 3; ++i) {
    inner.submit([depth](std::span<int> count) { count[0] = count_leaves(depth - 1); }, out(counts.slice(i, 1)));
  }
  return sum_of(inner.read(counts));
}

TEST(graphs, tasks_build_graphs_of_their_own) { EXPECT_EQ(count_leaves(4), 81); }

TEST(graphs, dot_shows_each_dependency_once_and_keeps_names_as_text) {
  ferry::graph graph({a()}, {.keep_history = true});
  const auto data = graph.array<int>("u", 4);
  graph.write(data, numbers(4, 1));
  graph.submit({.name = "say \"x\" \\N &lt;\n\xFF"}, add_to, inout(data.slice(0, 2)), 1).get();
  graph.submit(sum_of, in(data)).get();
  const std::string target = "\\ntarget " + std::to_string(a().id());
  EXPECT_EQ(graph.dot(),
            "digraph tasks {\n  node [shape=box];\n  t1 [label=\"write u\"];\n"
            "  t2 [label=\"say \\\"x\\\" \\\\N &amp;lt; \uFFFD" +
                target +
                "\"];\n  t1 -> t2;\n"
                "  t3 [label=\"graph_test::sum_of" +
                target + "\"];\n  t1 -> t3;\n  t2 -> t3;\n}\n");
  EXPECT_CONTAINS(message_of([] { static_cast<void>(ferry::graph().dot()); }), "keep_history");
}

TEST(graphs, on_ready_is_called_though_no_thread_waits_in_ferry) {
  ferry::graph graph;
  std::atomic<int> calls = 0;
  const auto count = [&calls] { ++calls; };
  ferry::future<int> of_task = graph.submit(target_id);
  ferry::future<void> of_call = ferry::async(a(), [] { throw std::domain_error("late"); });
  of_task.on_ready(count);
  of_call.on_ready(count);
  while (calls < 2) std::this_thread::sleep_for(1ms);
  of_task.on_ready(count);
  EXPECT_EQ(calls, 3);
  EXPECT_THROW(of_call.get(), std::domain_error);
}

TEST(graphs, rows_and_columns_that_cross_give_what_a_serial_run_gives) {
  constexpr std::size_t side = 70;
  const auto step = [](ferry::tile<long, 2> part, long added) {
    for (std::size_t row = 0; row < part.extent(0); ++row) {
      for (std::size_t column = 0; column < part.extent(1); ++column) part(row, column) = 3 * part(row, column) + added;
    }
  };
  ferry::graph graph;
  const auto u = graph.array<long>(side, side);
  std::vector<long> serial(side * side);
  const std::vector<ferry::target> all = ferry::targets();
  for (std::size_t turn = 0; turn < 4 * side; ++turn) {
    const std::size_t i = turn % side;
    const bool is_row = turn / side % 2 == 0;
    const auto added = static_cast<long>(turn);
    graph.submit({.target = all[turn % all.size()]}, step,
                 inout(is_row ? u.slice({i, 0}, {1, side}) : u.slice({0, i}, {side, 1})), added);
    for (std::size_t j = 0; j < side; ++j) {
      long& element = serial[is_row ? i * side + j : j * side + i];
      element = 3 * element + added;
    }
  }
  EXPECT_TRUE(graph.read(u) == serial);
}

}  // namespace graph_test
