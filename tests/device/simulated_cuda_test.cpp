// What ferry asks of the driver, as only the simulated one can tell.
#include "device/devices.hpp"
#include "device/repeated_steps.hpp"

#include <ferry/cuda.hpp>

#include <optional>

namespace {

using namespace support;

class simulated_cuda : public needs_device {};

using counter = std::atomic<std::size_t> simulator::statistics::*;

template <counter Counter>
std::size_t read_counter() {
  return simulator::counts().*Counter;
}

/// In the process of `where`.
template <counter Counter, class Action>
std::size_t growth_of(ferry::target where, Action action) {
  const std::size_t before = ferry::call(where, read_counter<Counter>);
  action();
  return ferry::call(where, read_counter<Counter>) - before;
}

TEST_F(simulated_cuda, freed_buffers_are_reused) {
  const auto churn = [] {
    for (std::size_t i = 0; i < 50; ++i) ferry::buffer<number>(gpu(), 100'000 + i);
  };
  EXPECT_LE(growth_of<&simulator::statistics::allocations>(gpu(), churn), 1U);
}

TEST_F(simulated_cuda, the_driver_is_never_given_pageable_memory_to_copy) {
  const ferry::buffer<number> x(gpu(), 3'000'000);
  const auto both_ways = [&] {
    ferry::copy(counting(x.size()), x);
    EXPECT_TRUE(contents(x) == counting(x.size()));
  };
  EXPECT_EQ(growth_of<&simulator::statistics::pageable_bytes>(gpu(), both_ways), 0U);
}

TEST_F(simulated_cuda, gpus_copy_past_the_host_within_a_process_or_over_a_cuda_aware_mpi) {
  const ferry::buffer<char> from(gpu(), 1'000'000);
  const ferry::buffer<char> to(last_gpu(), from.size());
  const auto copy = [&] { ferry::copy(from, to); };
  const bool are_peers = gpu().info().process == last_gpu().info().process;
  const bool is_direct = are_peers || std::getenv("TEST_CUDA_AWARE_MPI") != nullptr;
  EXPECT_EQ(growth_of<&simulator::statistics::peer_bytes>(last_gpu(), copy), are_peers ? from.size() : 0);
  EXPECT_EQ(growth_of<&simulator::statistics::host_bytes>(last_gpu(), copy), is_direct ? 0 : from.size());
}

void count_often(int times) {
  for (int i = 0; i < times; ++i) {
    if (ferry::parallel_reduce(i % 5 + 1, 0, std::plus<>{}, [](std::size_t) { return 1; }) != i % 5 + 1) std::abort();
  }
}

TEST_F(simulated_cuda, a_repeated_small_kernel_is_not_launched_each_time) {
  const auto launches_of = [](auto... call) {
    return growth_of<&simulator::statistics::launches>(gpu(), [&] { ferry::call(gpu(), call...); });
  };
  const auto after_other_work = [](std::span<const number> uploaded) {
    ferry::parallel_reduce(5000, 0, std::plus<>{}, [=](std::size_t) { return uploaded[0]; });
    count_often(100);
  };
  EXPECT_LT(launches_of(count_often, 100), 90U);
  EXPECT_LT(launches_of(after_other_work, counting(3)), 90U);
}

TEST_F(simulated_cuda, the_pool_gives_back_the_memory_of_a_large_argument) {
  const auto free_memory = [] {
    std::size_t available = 0;
    std::size_t total = 0;
    cuMemGetInfo(&available, &total);
    return available;
  };
  const std::size_t memory = gpu().info().memory;
  ferry::call(gpu(), [](std::span<const char>) {}, std::vector<char>(memory / 3));
  for (int tries = 0; tries < 1000 && ferry::call(gpu(), free_memory) < memory / 4 * 3; ++tries)
    std::this_thread::sleep_for(10ms);
  EXPECT_GE(ferry::call(gpu(), free_memory), memory / 4 * 3);

  // It keeps a smaller block only until it is idle.
  std::optional<ferry::buffer<char>> smaller(std::in_place, gpu(), memory / 10);
  const std::size_t while_held = ferry::call(gpu(), free_memory);
  smaller.reset();
  for (int tries = 0; tries < 1000 && ferry::call(gpu(), free_memory) < while_held + memory / 10; ++tries)
    std::this_thread::sleep_for(10ms);
  EXPECT_GE(ferry::call(gpu(), free_memory), while_held + memory / 10);
}

TEST_F(simulated_cuda, no_thread_waits_for_a_call_whose_kernel_is_running) {
  const flag release = flag::make();
  const flag second_ran = flag::make();
  ferry::future<void> first =
      ferry::async(gpu(), [release] { ferry::parallel_for(1, [=](std::size_t) { release.await(); }); });
  ferry::post(gpu(), [second_ran] { second_ran.raise(); });
  second_ran.await();

  const ferry::buffer<number> x(gpu(), 1000);  // Copies overlap the kernel, too.
  ferry::copy(counting(x.size()), x);
  EXPECT_EQ(contents(x), counting(x.size()));
  EXPECT_FALSE(first.ready());
  release.raise();
  first.get();
}

TEST_F(simulated_cuda, a_repeated_step_is_replayed_as_a_cuda_graph_which_ends_with_its_owner) {
  constexpr counter live_graphs = &simulator::statistics::live_graphs;
  {
    repeated_steps::stirring loops;
    loops.run_steps(80);
    EXPECT_GT(growth_of<&simulator::statistics::replayed_kernels>(gpu(), [&] { loops.run_steps(200); }), 500U);
    EXPECT_GT(ferry::call(gpu(), read_counter<live_graphs>), 0U);
    loops.check();
  }
  for (int tries = 0; tries < 1000 && ferry::call(gpu(), read_counter<live_graphs>) != 0; ++tries)
    std::this_thread::sleep_for(10ms);
  EXPECT_EQ(ferry::call(gpu(), read_counter<live_graphs>), 0U);
}

TEST_F(simulated_cuda, each_failure_in_a_cuda_graph_has_its_own_loop) {
  const auto run = repeated_steps::check_that_each_failure_has_its_loop;
  EXPECT_GT(growth_of<&simulator::statistics::replayed_kernels>(gpu(), run), 0U);
}

TEST_F(simulated_cuda, loops_are_launched_for_good_once_any_call_for_a_cuda_graph_has_failed) {
  using enum simulator::graph_call;
  const auto refuse = [](simulator::graph_call call, std::size_t after) { simulator::refuse(call, after); };
  for (const simulator::graph_call call : {create, add_node, instantiate, launch}) {
    repeated_steps::stirring loops;
    ferry::call(gpu(), refuse, call, call == add_node || call == launch ? 2U : 0U);
    EXPECT_EQ(growth_of<&simulator::statistics::refusals>(gpu(), [&] { loops.run_steps(120); }), 1U);
    ferry::call(gpu(), refuse, none, 0U);
    EXPECT_EQ(growth_of<&simulator::statistics::replayed_kernels>(gpu(), [&] { loops.run_steps(40); }), 0U);
    EXPECT_EQ(ferry::call(gpu(), read_counter<&simulator::statistics::live_graphs>), 0U);
    loops.check();
  }
}

class replay_fault : public needs_device {};

void trap_late(std::size_t i, ferry::view<number> clock) {
  if (++clock[i] > 300 && simulator::is_in_kernel()) __trap();
}

TEST_F(replay_fault, loses_the_target_and_names_the_loop) {
  ferry::graph graph({gpu()});
  const auto clock = graph.array<number>("clock", 4);
  const auto step = [&](int /*number*/) {
    for (int i = 0; i < 5; ++i) graph.parallel_for(clock.size(), ferry::fn<trap_late>, clock);
  };
  const std::string message = message_of<ferry::target_lost>([&] { repeated_steps::take_steps(graph, 80, step); });
  EXPECT_CONTAINS(message, "had a kernel fault");
  EXPECT_CONTAINS(message, "trap_late");
  EXPECT_GT(simulator::counts().replayed_kernels, 0U);
}

class older_gpu : public needs_device {};

TEST_F(older_gpu, a_binary_for_another_architecture_names_both) {
  const std::string message = message_of([] { ferry::call(gpu(), count_often, 1); });
  EXPECT_CONTAINS(message, "compiled for sm_75");
  EXPECT_CONTAINS(message, "an sm_70");
  EXPECT_CONTAINS(message, "-arch=sm_70");
}

}  // namespace
