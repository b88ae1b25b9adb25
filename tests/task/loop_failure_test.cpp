// Loops that fail, lose a target, or fill a device.
#include "task/loop_support.hpp"

#include <csignal>
#include <stdexcept>

namespace loop_test {

FERRY_KERNEL inline void halve_even(size_t i, view<number> values) {
  if (values[i] % 2 != 0) return ferry::fail("a value is odd", i);
  values[i] /= 2;
}

/// Even numbers, but for two that lie in different parts.
ferry::array<number> nearly_even(ferry::graph& graph) {
  numbers values(many, 2);
  values[9'001] = values[23'000] = 1;
  return graph.array("values", values);
}

TEST_F(graph_loops, fail_names_the_lowest_index_of_all_parts) {
  ferry::graph graph(loop_targets());
  const std::string message = message_of([&] { graph.parallel_for(many, fn<halve_even>, nearly_even(graph)).get(); });
  for (const char* part : {"a value is odd", "9001", "halve_even"}) EXPECT_CONTAINS(message, part);
  EXPECT_NO_THROW(graph.wait());
}

TEST_F(graph_loops, a_borrow_that_meets_poison_leaves_the_other_elements_whole) {
  ferry::graph graph(loop_targets());
  const auto values = graph.array("values", numbers{1, 1, 4, 6});
  EXPECT_THROW(graph.parallel_for(2, fn<halve_even>, values).get(), ferry::error);
  EXPECT_THROW(static_cast<void>(graph.borrow(values)), ferry::error);
  EXPECT_EQ(graph.read(values.slice(2, 2)), (numbers{4, 6}));
}

TEST_F(graph_loops, a_late_run_that_fails_is_reported_by_wait) {
  ferry::graph graph(loop_targets());
  numbers start(many, 1 << 20);
  start[15'000] = 1 << 9;
  const auto values = graph.array("values", start);
  for (int step = 0; step < 15; ++step) graph.parallel_for(many, fn<halve_even>, values);
  EXPECT_CONTAINS(message_of([&] { graph.wait(); }), "15000");
  EXPECT_NO_THROW(graph.wait());
}

TEST_F(graph_loops, poison_reaches_all_that_reads_it_and_nothing_else) {
  ferry::graph graph(loop_targets());
  const auto values = nearly_even(graph);
  const auto copied = graph.array<number>(many);
  const auto counted = graph.array<number>(many);
  const auto filled = graph.array<number>(many);
  const auto unrelated = graph.array<number>(many);

  graph.parallel_for(many, fn<halve_even>, values);
  graph.parallel_for(many, fn<copy_element>, values, out(copied));
  graph.parallel_for(many, fn<count_key>, copied, through(counted, copied));
  const auto first_element = [] FERRY_KERNEL(size_t i, view<const number> from) { return from[i]; };
  ferry::future<number> sum = graph.parallel_reduce(many, 0, std::plus<>{}, first_element, copied);
  graph.parallel_for(many, fn<set_element>, out(filled), sum);
  graph.parallel_for(many, fn<add_index>, unrelated);

  for (const auto& each : {values, copied, counted, filled}) {
    EXPECT_CONTAINS(message_of([&] { graph.read(each); }), "a value is odd");
  }
  EXPECT_CONTAINS(message_of([&] { graph.submit(read_span, ferry::in(copied)).get(); }), "a value is odd");
  EXPECT_CONTAINS(message_of([&] { static_cast<void>(graph.borrow(copied)); }), "a value is odd");
  EXPECT_CONTAINS(message_of([&] { sum.get(); }), "a value is odd");
  EXPECT_ELEMENTS(graph.read(unrelated), counting(many));
  EXPECT_NO_THROW(graph.wait());
}

TEST_F(graph_loops, out_and_write_replace_poisoned_data) {
  ferry::graph graph(loop_targets());
  const auto values = nearly_even(graph);
  graph.parallel_for(many, fn<halve_even>, values);
  graph.parallel_for(many / 2, fn<set_element>, out(values), 4);
  EXPECT_EQ(sum_of(graph, values.slice(0, many / 2)).get(), 2 * many);
  EXPECT_CONTAINS(message_of([&] { sum_of(graph, values).get(); }), "a value is odd");

  graph.write(values.slice(many / 2, many / 2), numbers(many / 2, 4));
  graph.parallel_for(many, fn<halve_even>, values);
  EXPECT_ELEMENTS(graph.read(values), numbers(many, 2));
  EXPECT_NO_THROW(graph.wait());
}

TEST_F(graph_loops, a_failed_task_poisons_only_the_loops_that_reach_its_slice) {
  ferry::graph graph(loop_targets());
  const auto values = graph.array("values", counting(2 * many));
  const auto to = graph.array<number>(many);
  graph.submit([](std::span<number> /*last*/) { throw std::domain_error("diverged"); }, out(values.slice(many, 1)));
  graph.parallel_for(many, fn<copy_element>, values, to);
  EXPECT_ELEMENTS(graph.read(to), counting(many));
  EXPECT_THROW(graph.parallel_for(many, fn<copy_element>, around(values, 1), to).get(), std::domain_error);
  EXPECT_THROW(graph.read(to), std::domain_error);
  EXPECT_NO_THROW(graph.wait());
}

TEST_F(cpu_graph_loops, an_exception_of_a_kernel_keeps_its_type_and_poisons) {
  ferry::graph graph;
  const auto keys = graph.array("keys", shuffled(many));
  const auto counts = graph.array<number>(many);
  const auto count_until = [](size_t i, view<const number> places, accumulator<number> to, size_t bad) {
    if (i == bad) throw std::domain_error("diverged");
    to(places[i]) += 1;
  };
  for (int step = 0; step < 3; ++step) graph.parallel_for(many, count_until, keys, through(counts, keys), many);
  EXPECT_THROW(graph.parallel_for(many, count_until, keys, through(counts, keys), 100).get(), std::domain_error);
  EXPECT_THROW(graph.read(counts), std::domain_error);

  graph.parallel_for(many, fn<set_element>, out(counts), 5);
  graph.parallel_for(many, count_until, keys, through(counts, keys), many);
  EXPECT_ELEMENTS(graph.read(counts), numbers(many, 6));
  EXPECT_NO_THROW(graph.wait());
}

class full_gpus : public needs_device {
 protected:
  void SetUp() override {
    if (ferry::targets(tested_kind()).size() < 4 || tested_kind() == ferry::device::cpu) {
      GTEST_SKIP() << "it needs four GPUs";
    }
  }
};

TEST_F(full_gpus, arrays_of_three_times_the_memory_take_turns) {
  constexpr size_t count = 12;
  ferry::graph graph({gpu(), last_gpu()}, {.device_memory = count / 3 * many / 2 * sizeof(number)});
  std::vector<ferry::array<number>> arrays{graph.array("first", counting(many))};
  while (arrays.size() < count) arrays.push_back(graph.array<number>(many));
  for (size_t k = 1; k < count; ++k) graph.parallel_for(many, fn<copy_element>, around(arrays[k - 1], 1), arrays[k]);
  for (const auto& each : arrays) graph.parallel_for(many, fn<add_index>, each);
  const numbers doubled = tabulated(many, [](size_t i) { return static_cast<number>(2 * i); });
  for (const auto& each : arrays) EXPECT_ELEMENTS(graph.read(each), doubled);
}

TEST_F(full_gpus, scattered_arrays_and_tasks_take_turns_too) {
  ferry::graph graph({gpu(), last_gpu()}, {.device_memory = 4 * many * sizeof(number)});
  const auto keys = graph.array("keys", shuffled(many));
  std::vector<ferry::array<number>> arrays(8);
  for (auto& each : arrays) each = graph.array<number>(many);
  for (int round = 0; round < 2; ++round) {
    for (const auto& each : arrays) graph.parallel_for(many, fn<count_key>, keys, through(each, keys));
    graph.submit(scale_and_add, 1, ferry::inout(arrays[0]), ferry::in(arrays[1]));
  }
  for (size_t k = 0; k < arrays.size(); ++k) EXPECT_ELEMENTS(graph.read(arrays[k]), numbers(many, k == 0 ? 5 : 2));
}

FERRY_KERNEL inline void pull_ends(size_t edge, view<const number, 2> ends, view<const long> x,
                                   accumulator<long> force) {
  const long tension = x[ends(edge, 1)] - x[ends(edge, 0)];
  force(ends(edge, 0)) += tension;
  force(ends(edge, 1)) -= tension;
}

/// The mesh is a ring, so that no box holds the footprint of the last part.
TEST_F(full_gpus, a_mesh_fits_four_that_each_have_a_third_of_its_size) {
  constexpr size_t nodes = 1 << 18;
  constexpr size_t reach = 100;
  constexpr size_t bytes = nodes * (2 * sizeof(number) + 2 * sizeof(long));
  ferry::graph graph(ferry::targets(tested_kind()), {.device_memory = bytes * 35 / 100});
  const auto ends = graph.array<number>("ends", nodes, 2);
  graph.write(ends,
              tabulated(2 * nodes, [](size_t k) { return static_cast<number>((k / 2 + k % 2 * reach) % nodes); }));
  const auto x = graph.array("x", tabulated(nodes, [](size_t i) { return static_cast<long>(i); }));
  const auto force = graph.array<long>("force", nodes);
  graph.parallel_for(nodes, fn<pull_ends>, ends, through(x, ends), through(force, ends));

  std::vector<long> expected(nodes);
  std::fill_n(expected.begin(), reach, long{nodes});
  std::fill_n(expected.rbegin(), reach, -long{nodes});
  EXPECT_ELEMENTS(graph.read(force), expected);
}

TEST_F(full_gpus, a_loop_that_cannot_fit_says_so) {
  ferry::graph graph({gpu()}, {.device_memory = many});
  const auto table = graph.array<number>("table", many);
  const auto to = graph.array<number>("to", 10);
  const std::string message = message_of([&] { graph.parallel_for(10, fn<copy_element>, whole(table), to).get(); });
  for (const char* part : {"copy_element", "cannot fit", "device_memory"}) EXPECT_CONTAINS(message, part);
  EXPECT_EQ(sum_of(graph, graph.array("small", counting(10))).get(), 45);
}

void die_on(size_t i, view<number> values, ferry::target doomed) {
  if (ferry::this_target() == doomed) raise(SIGKILL);
  values[i] += 1;
}

/// It needs a job of its own.
TEST(graph_loop_loss, a_killed_target_is_named_and_later_loops_go_to_the_others) {
  ferry::graph graph;
  const auto values = graph.array("values", counting(many));
  const auto keys = graph.array("keys", shuffled(many));
  const auto counts = graph.array<number>("counts", many);
  graph.parallel_for(many, fn<count_key>, keys, through(counts, keys));
  graph.parallel_for(many, fn<die_on>, values, ferry::host()).get();

  const std::string message =
      message_of<ferry::target_lost>([&] { graph.parallel_for(many, fn<die_on>, values, b()).get(); });
  for (const char* part : {"target 2", "SIGKILL", "die_on", "values"}) EXPECT_CONTAINS(message, part);
  EXPECT_THROW(graph.read(values), ferry::target_lost);

  graph.parallel_for(many, fn<count_key>, keys, through(counts, keys));
  graph.parallel_for(many, fn<copy_element>, counts, out(values));
  graph.parallel_for(many, fn<die_on>, values, b());
  EXPECT_ELEMENTS(graph.read(values), numbers(many, 3));
  EXPECT_NO_THROW(graph.wait());
}

}  // namespace loop_test
