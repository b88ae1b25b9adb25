#include "device/devices.hpp"
#include "task/random_graphs.hpp"

namespace device_graph_test {

using namespace support;
using ferry::in;
using ferry::inout;
using ferry::out;
using device_graphs = needs_device;

/// Each tile is passed as its first element, and its extents and strides.
void blend_on_opencl([[maybe_unused]] const blend_cell& work) {
#if defined(TEST_HAS_OPENCL)
  static const ferry::opencl_kernel kernel(R"(
      typedef struct { ulong size, extents[6], strides[6]; } layout;
      ulong place(layout of, ulong position) {
        ulong offset = 0;
        for (int r = 6; r-- != 0; position /= of.extents[r]) offset += position % of.extents[r] * of.strides[r];
        return offset;
      }
      uint pick(global const uint* from, layout of, ulong i) { return of.size == 0 ? 0 : from[place(of, i)]; }
      kernel void blend(global uint* to, layout t, global const uint* first, layout f, global const uint* second,
                        layout s, uint keep, uint salt) {
        for (ulong i = 0; i < t.size; ++i)
          to[place(t, i)] = keep * to[place(t, i)] + salt + 3 * pick(first, f, i) + 5 * pick(second, s, i);
      })",
                                           "blend");
  const auto layout_of = [](volume<const cell> of) {
    std::array<std::size_t, 1 + 2 * padded_rank> layout{of.size()};
    for (std::size_t r = 0; r < padded_rank; ++r) {
      layout[1 + r] = of.extent(r);
      layout[1 + padded_rank + r] = of.stride(r);
    }
    return layout;
  };
  // One work item: PoCL builds a kernel anew for each size.
  kernel(1, work.to, layout_of(work.to), work.first, layout_of(work.first), work.second, layout_of(work.second),
         work.keep, work.salt);
#endif
}

void blend_on_any_kind(const blend_cell& work) {
  return ferry::this_target().kind() == ferry::device::opencl ? blend_on_opencl(work) : blend_in_a_loop(work);
}

std::vector<ferry::target> devices_and_a_cpu() {
  std::vector<ferry::target> targets = ferry::targets(tested_kind());
  targets.push_back(b());
  return targets;
}

template <std::size_t Rank>
void run_random_graphs(int steps) {
  for (unsigned seed = 0; seed < seed_count(2); ++seed) {
    SCOPED_TRACE(testing::Message() << "rank " << Rank << ", seed " << seed);
    ferry::graph graph(devices_and_a_cpu(), {.device_memory = seed % 2 == 0 ? 0U : 4096U});
    random_graph<Rank>(graph, devices_and_a_cpu(), seed, 8).run(steps, blend<Rank, blend_on_any_kind>);
    collect_errors(graph);
  }
}

TEST_F(device_graphs, random_graphs_equal_their_serial_run_with_plenty_of_memory_and_with_little) {
  run_random_graphs<3>(80);
  run_random_graphs<4>(30);
  run_random_graphs<5>(30);
  run_random_graphs<6>(30);
}

TEST_F(device_graphs, data_of_three_times_the_memory_completes) {
  constexpr std::size_t tile = 1024;
  constexpr std::size_t tiles = 12;
  ferry::graph graph({gpu()}, {.device_memory = tiles / 3 * tile * sizeof(number)});
  const auto data = graph.array<number>(tiles * tile);
  std::vector<number> expected = counting(data.size());
  graph.write(data, expected);
  for (std::size_t step = 0; step < 2 * tiles; ++step) {
    const std::size_t to = step % tiles * tile;
    const std::size_t from = (step + 5) % tiles * tile;
    graph.submit(scale_and_add, 2, inout(data.slice(to, tile)), in(data.slice(from, tile)));
    for (std::size_t i = 0; i < tile; ++i) expected[to + i] = 2 * expected[to + i] + expected[from + i];
  }
  EXPECT_TRUE(graph.read(data) == expected);
}

TEST_F(device_graphs, a_task_that_cannot_fit_is_refused_or_runs_on_a_cpu) {
  const auto kind_of = [](std::span<const number> /*data*/) { return ferry::this_target().kind(); };
  ferry::graph graph(devices_and_a_cpu(), {.device_memory = 4096});
  const auto data = graph.array<number>(2048);
  EXPECT_CONTAINS(message_of([&] { graph.submit({.target = gpu(), .name = "big"}, kind_of, in(data)); }),
                  "the task big cannot fit on target " + std::to_string(gpu().id()) + ": its slices take 8");
  EXPECT_EQ(graph.submit(kind_of, in(data)).get(), ferry::device::cpu);
}

TEST_F(device_graphs, each_kind_of_target_runs_its_own_implementation) {
  const auto adding = [](int amount) { return [amount](int value) { return value + amount; }; };
  const auto function = ferry::implementations(ferry::on_opencl(adding(2)), ferry::on_cpu(adding(0)),
                                               ferry::on_cuda(adding(1)), ferry::on_emulated(adding(3)));
  ferry::graph graph(devices_and_a_cpu());
  EXPECT_EQ(graph.submit({.target = b()}, function, 10).get(), 10);
  EXPECT_EQ(graph.submit({.target = gpu()}, function, 10).get(), 10 + static_cast<int>(tested_kind()));
}

TEST_F(device_graphs, the_unwritten_part_of_an_out_slice_is_named) {
  const auto write_first = [](std::span<number> to, std::size_t count) {
    ferry::copy(counting(count), to.first(count));
  };
  ferry::graph graph({gpu()});
  const auto data = graph.array<number>("a", 100);
  graph.submit(write_first, out(data), 100);
  EXPECT_TRUE(graph.read(data) == counting(100));
  graph.submit(write_first, out(data.slice(10, 80)), 50);
  EXPECT_CONTAINS(message_of([&] { graph.read(data); }), "did not write a[60:90]");
}

TEST_F(device_graphs, a_large_slice_with_gaps_along_six_dimensions_moves_whole) {
  ferry::graph graph({gpu(), last_gpu()});
  const auto data = graph.array<number>(3, 3, 4, 5, 30, 200);
  const std::vector<number> expected = counting(data.size());
  graph.write(data, expected);
  const auto inner = data.slice({1, 0, 1, 1, 2, 3}, {2, 2, 3, 3, 27, 190});
  for (const ferry::target each : {gpu(), last_gpu()}) {
    graph.submit({.target = each}, [](ferry::tile<number, 6> /*unchanged*/) {}, inout(inner));
  }
  const auto read_all = [](std::span<const number> all) { return read_span(all); };
  EXPECT_TRUE(graph.submit({.target = gpu()}, read_all, in(data)).get() == expected);
  EXPECT_TRUE(graph.read(data) == expected);
}

TEST_F(device_graphs, large_strided_tiles_move_whole_and_a_graph_of_devices_alone_reduces) {
  constexpr std::size_t side = 700;
  ferry::graph graph({gpu(), last_gpu()});
  const auto data = graph.array<number>(side, side);
  std::vector<number> expected = counting(data.size());
  graph.write(data, expected);
  const auto inner = data.slice({1, 3}, {side - 2, side - 7});
  const auto add_sent = [](std::span<number> to, std::span<const number> sent) {
    scale_and_add(1, to.first(sent.size()), sent);
  };
  graph.submit({.target = gpu()}, [](ferry::tile<number, 2> /*unchanged*/) {}, inout(inner));
  graph.submit({.target = last_gpu()}, add_sent, ferry::reduction(inner.slice({0, 0}, {2, 2}), 0, std::plus<>{}),
               counting(4, 1));
  graph.submit({.target = last_gpu()}, [](ferry::tile<number, 2> /*unchanged*/) {}, inout(inner));
  for (std::size_t i = 0; i < 4; ++i) expected[(1 + i / 2) * side + 3 + i % 2] += static_cast<number>(i) + 1;
  EXPECT_TRUE(graph.read(data) == expected);
}

}  // namespace device_graph_test
