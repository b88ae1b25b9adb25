#include "task/task_functions.hpp"

namespace graph_test {

TEST(graphs, poison_lasts_until_the_data_is_replaced_and_touches_nothing_else) {
  ferry::graph graph;
  const auto data = graph.array<int>(6);
  const auto copied = graph.array<int>(1);
  graph.submit(diverge, inout(data.slice(0, 4)));
  graph.submit([](std::span<const int> from, std::span<int> to) { to[0] = from[0]; }, in(data.slice(3, 2)),
               out(copied));
  EXPECT_THROW(graph.read(copied), std::domain_error);
  EXPECT_EQ(graph.read(data.slice(4, 2)), numbers(2));
  graph.submit(set_to, out(data.slice(0, 2)), 5);
  graph.write(data.slice(2, 1), numbers{6});
  EXPECT_EQ(graph.read(data.slice(0, 3)), (numbers{5, 5, 6}));
  EXPECT_THROW(graph.read(data), std::domain_error);
  EXPECT_NO_THROW(graph.wait());
}

TEST(graphs, wait_throws_each_uncollected_error_once_and_the_earliest_first) {
  ferry::graph graph;
  const auto data = graph.array<int>(1);
  const auto fail = [](int milliseconds) {
    std::this_thread::sleep_for(milliseconds * 1ms);
    throw std::runtime_error(std::to_string(milliseconds));
  };
  EXPECT_THROW(graph.submit(fail, 1).get(), std::runtime_error);
  graph.submit({.target = a()}, fail, 30);
  graph.submit({.target = b()}, diverge, out(data));
  graph.submit(add_to, inout(data), 1);
  EXPECT_EQ(message_of<std::exception>([&] { graph.wait(); }), "30");
  EXPECT_THROW(graph.wait(), std::domain_error);
  EXPECT_NO_THROW(graph.wait());
  graph.submit(sum_of, in(data));  // It is not skipped in silence.
  EXPECT_THROW(graph.wait(), std::domain_error);
}

TEST(graphs, the_destructor_waits_for_the_tasks) {
  ferry::future<int> outlives;
  ferry::array<int> stale;
  {
    ferry::graph graph;
    stale = graph.array<int>(3);
    outlives = graph.submit(sum_of, in(stale));
  }
  EXPECT_TRUE(outlives.ready());
  EXPECT_CONTAINS(message_of([&] { ferry::graph().read(stale); }), "its graph had been destroyed");
}

TEST(graphs, a_cancelled_task_never_starts_and_poisons_what_it_writes) {
  ferry::graph graph;
  const auto data = graph.array<int>(1);
  const flag gate = flag::make();
  graph.submit(await_flag, gate, inout(data));
  std::vector<ferry::future<void>> later;
  later.reserve(30);
  for (int i = 0; i < 30; ++i) later.push_back(graph.submit({.target = b()}, add_to, inout(data), 1));
  later.back().cancel();
  later[1].cancel();
  const ferry::buffer<int> answered_after_the_cancellation(b(), 1);
  gate.raise();
  EXPECT_NO_THROW(later[0].get());
  EXPECT_THROW(later[1].get(), ferry::cancelled);
  EXPECT_THROW(graph.read(data), ferry::cancelled);
  EXPECT_NO_THROW(graph.wait());
}

TEST(graphs, a_running_task_sees_that_it_has_been_cancelled) {
  ferry::graph graph;
  const flag started = flag::make();
  auto patient = graph.submit([started] {
    started.raise();
    while (!ferry::cancellation_requested()) std::this_thread::sleep_for(1ms);
    return 1;
  });
  started.await();
  patient.cancel();
  EXPECT_EQ(patient.get(), 1);
}

TEST(graphs, misuse_is_refused_with_the_remedy_and_leaves_the_graph_usable) {
  ferry::graph graph({a()});
  const auto u = graph.array<int>("u", 4, 4);
  const auto two = [](ferry::tile<const int, 2> /*from*/, ferry::tile<int, 2> /*to*/) {};
  EXPECT_CONTAINS(message_of([&] { graph.submit(two, in(u.slice({0, 0}, {2, 2})), out(u.slice({1, 1}, {3, 3}))); }),
                  "overlap, and one is written: u[0:2, 0:2] and u[1:4, 1:4]");
  EXPECT_CONTAINS(message_of([&] { graph.submit(sum_of, in(u.slice({0, 0}, {2, 2}))); }), "Take a ferry::tile");
  EXPECT_CONTAINS(message_of([&] { static_cast<void>(u.slice({-1, 0}, {2, 2})); }),
                  "at offset {-1, 0} is out of range");
  EXPECT_CONTAINS(message_of([&] { graph.write(u, numbers(3)); }), "it has 16 elements, and the range 3");
  EXPECT_CONTAINS(message_of([&] { graph.submit({.target = b()}, target_id); }), "not one of its graph's");
  EXPECT_CONTAINS(message_of([&] { graph.submit(ferry::on_cuda(sum_of), in(u)); }), "has no implementation for");
  EXPECT_CONTAINS(message_of([&] { graph.submit(sum_of, in(ferry::array<int>())); }), "default-constructed");
  EXPECT_CONTAINS(message_of([&] { graph.array<int>(-1); }), "negative");
  EXPECT_CONTAINS(message_of([&] { graph.array<int>("huge", 1L << 50); }), "cannot make the array huge");
  EXPECT_CONTAINS(message_of([] { ferry::graph(std::vector<ferry::target>()); }), "at least one target");
  EXPECT_CONTAINS(message_of([&] { ferry::graph().read(u); }), "another graph");
  EXPECT_CONTAINS(message_of([&] { static_cast<void>(u.extent(2)); }), "has no dimension 2");
  EXPECT_EQ(graph.submit(sum_of, in(u)).get(), 0);
}

TEST(graphs, thousands_of_errors_can_all_be_collected_from_their_futures) {
  ferry::graph graph;
  std::vector<ferry::future<void>> results(2100);
  for (auto& each : results) each = graph.submit([] { throw std::domain_error("no"); });
  for (const auto& each : results) each.wait();
  for (auto& each : results) EXPECT_THROW(each.get(), std::domain_error);
  EXPECT_NO_THROW(graph.wait());
}

}  // namespace graph_test
