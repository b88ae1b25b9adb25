#include "task/owner/error_log.hpp"
#include "task/plan_rig.hpp"

#include <gtest/gtest.h>

#include <bitset>
#include <random>
#include <span>

namespace planner_test {

using namespace support;
using lines = std::vector<std::string>;
constexpr std::size_t kib = 1024;

plan::box tile_of(std::size_t row, std::size_t column, std::size_t rows, std::size_t columns) {
  return {{row, row + rows}, {column, column + columns}};
}

TEST(planner, nothing_moves_within_a_node_and_zeros_never_move) {
  plan_rig rig(cluster_of(2, 2));
  plan::array_record& u = rig.array("u", 1, 100);
  rig.access(writing(u, span_of(0, 50)));
  rig.submit({0}, {updating(u, span_of(0, 60))});
  rig.submit({1}, {reading(u, span_of(0, 100))});
  rig.submit({2}, {updating(u, span_of(60, 100))});
  rig.submit({3}, {reading(u, span_of(60, 100))});
  EXPECT_EQ(rig.moves(), lines());
}

TEST(planner, only_the_stale_part_moves_and_only_once) {
  plan_rig rig(cluster_of(3, 1));
  plan::array_record& u = rig.array("u", 1, 100);
  rig.access(writing(u, span_of(0, 100)));
  rig.submit({1}, {reading(u, span_of(10, 40))});
  rig.submit({1}, {reading(u, span_of(0, 50))});
  EXPECT_EQ(rig.moves(), (lines{"u[10:40] 0>1", "u[0:10] 0>1", "u[40:50] 0>1"}));
  rig.submit({2}, {writing(u, span_of(20, 25))});
  rig.submit({1}, {reading(u, span_of(0, 50))});
  EXPECT_EQ(rig.moves(), lines{"u[20:25] 2>1"});
  rig.access(reading(u, span_of(0, 100)));
  EXPECT_EQ(rig.moves().size(), 1U);
}

TEST(planner, a_tile_with_a_halo_fetches_two_edges_and_a_corner) {
  plan_rig rig(cluster_of(4, 1));
  plan::array_record& u = rig.array("u", 8, 8);
  for (std::size_t i = 0; i < 4; ++i)
    rig.submit({static_cast<int>(i)}, {writing(u, tile_of(i / 2 * 4, i % 2 * 4, 4, 4))});
  rig.submit({3}, {reading(u, tile_of(3, 3, 5, 5))});
  EXPECT_EQ(rig.moves(), (lines{"u[3:4, 3:4] 0>3", "u[3:4, 4:8] 1>3", "u[4:8, 3:4] 2>3"}));
}

TEST(planner, a_follower_and_its_transfer_are_issued_before_its_input_has_run) {
  plan_rig rig(cluster_of(2, 1));
  plan::array_record& u = rig.array("u", 1, 100);
  rig.submit({0}, {writing(u, span_of(0, 100))});
  EXPECT_EQ(rig.submit({1}, {reading(u, span_of(0, 100))}).state, plan::step_state::issued);
  EXPECT_EQ(rig.bytes_moved, 100U);
}

TEST(planner, data_stays_on_a_device_and_takes_the_shortest_way_to_another) {
  plan::machine whole = cluster_of(2, 1);
  for (const int node : {0, 0, 1}) add_device(whole, ferry::device::cuda, node, 1024 * kib);
  add_device(whole, ferry::device::opencl, 1, 1024 * kib);
  plan_rig rig(whole);
  plan::array_record& u = rig.array("u", 1, 100);
  const auto moves_for = [&](int worker) {
    rig.submit({worker}, {updating(u, span_of(0, 100))});
    return rig.moves();
  };
  rig.access(writing(u, span_of(0, 100)));
  EXPECT_EQ(moves_for(2), lines{"u[0:100] 0>2"});
  EXPECT_EQ(moves_for(2), lines());
  EXPECT_EQ(moves_for(3), lines{"u[0:100] 2>3"});
  EXPECT_EQ(moves_for(4), (lines{"u[0:100] 3>0", "u[0:100] 0>1", "u[0:100] 1>4"}));
  EXPECT_EQ(moves_for(5), (lines{"u[0:100] 4>1", "u[0:100] 1>5"}));
}

TEST(planner, a_full_device_evicts_the_oldest_and_saves_only_what_it_has_changed) {
  plan::machine whole = cluster_of(1, 1);
  add_device(whole, ferry::device::opencl, 0, 2 * kib);
  plan_rig rig(whole);
  plan::array_record& u = rig.array("u", 6, kib);
  rig.access(writing(u, u.whole));
  const auto moves_for = [&](const plan::use& used) {
    rig.submit({1}, {used});
    return rig.moves();
  };
  EXPECT_EQ(moves_for(updating(u, tile_of(0, 0, 1, kib))), lines{"u[0:1, 0:1024] 0>1"});
  EXPECT_EQ(moves_for(reading(u, tile_of(1, 0, 1, kib))), lines{"u[1:2, 0:1024] 0>1"});
  EXPECT_EQ(moves_for(writing(u, tile_of(0, 0, 1, 8))), lines());
  EXPECT_EQ(moves_for(writing(u, tile_of(2, 0, 1, kib))), lines());
  EXPECT_EQ(moves_for(writing(u, tile_of(3, 0, 1, kib))), lines{"u[0:1, 0:1024] 1>0"});
  EXPECT_EQ(rig.most_device_bytes, 2 * kib);
  rig.planner.drop_array(u);
  EXPECT_EQ(rig.moves(), lines());
  EXPECT_EQ(rig.device_bytes, 0U);
}

TEST(planner, a_stencil_on_a_thousand_nodes_moves_exactly_its_halos) {
  constexpr std::size_t nodes = 1000;
  constexpr std::size_t tile = 1024 * kib;
  plan_rig rig(cluster_of(nodes, 1));
  std::array arrays{&rig.array("a", 1, nodes * tile + 2), &rig.array("b", 1, nodes * tile + 2)};
  for (std::size_t step = 0; step < 4; ++step) {
    plan::array_record& from = *arrays.at(step % 2);
    for (std::size_t k = 0; k < nodes; ++k) {
      rig.submit({}, {reading(from, span_of(k * tile, (k + 1) * tile + 2)),
                      writing(*arrays.at(1 - step % 2), span_of(k * tile + 1, (k + 1) * tile + 1))});
    }
    lines expected;
    for (std::size_t k = 1; k < nodes && step != 0; ++k) {
      const std::string left = std::to_string(k - 1);
      const std::string right = std::to_string(k);
      expected.push_back(
          from.describe(span_of(k * tile + 1, k * tile + 2)).append(" ").append(right).append(">").append(left));
      expected.push_back(
          from.describe(span_of(k * tile, k * tile + 1)).append(" ").append(left).append(">").append(right));
    }
    EXPECT_EQ(rig.moves(), expected);
  }
}

TEST(planner, what_a_thousand_nodes_read_spreads_along_a_tree_and_reaches_each_node_once) {
  plan_rig rig(cluster_of(1000, 4));
  plan::array_record& u = rig.array("u", 1, 1024 * kib);
  rig.access(writing(u, u.whole));
  for (int worker = 0; worker < 4000; ++worker) rig.submit({worker}, {reading(u, u.whole)});
  EXPECT_EQ(rig.bytes_moved, 999 * u.whole.size());
  for (const auto& [node, sends] : rig.sends_from) EXPECT_LE(sends, 10U) << node;
}

TEST(planner, each_type_of_task_goes_where_it_has_been_measured_to_be_faster) {
  plan::machine whole = cluster_of(1, 1);
  add_device(whole, ferry::device::cuda, 0, kib);
  plan_rig rig(whole);
  const auto seconds_on = [](int worker, std::uint32_t type) {
    return static_cast<int>(type) == worker ? 1e-3 : 50e-3;
  };
  for (std::uint32_t type = 0; type < 2; ++type) {
    for (int round = 0; round < 2; ++round) {
      rig.tasks_run.clear();
      for (int i = 0; i < 20; ++i) rig.submit({.type = type}, {});
      rig.finish_all(seconds_on);
    }
    EXPECT_EQ(rig.tasks_run, (std::map<int, int>{{static_cast<int>(type), 20}}));
  }
}

TEST(planner, the_profile_decides_until_times_are_measured) {
  const auto worker_chosen = [](double device_speed, double bytes_per_second) {
    plan::machine whole = cluster_of(1, 1);
    add_device(whole, ferry::device::cuda, 0, 64 * kib * kib);
    whole.workers[1].speed = device_speed;
    whole.spaces[1].link.bytes_per_second = bytes_per_second;
    plan_rig rig(whole);
    plan::array_record& u = rig.array("u", kib, kib);
    rig.access(writing(u, u.whole));
    rig.submit({0}, {});
    rig.finish_all();
    return rig.submit({}, {reading(u, u.whole)}).worker;
  };
  EXPECT_EQ(worker_chosen(20, 20e9), 1);
  EXPECT_EQ(worker_chosen(20, 1e9), 0);
  EXPECT_EQ(worker_chosen(0.5, 20e9), 0);
}

TEST(planner, a_dead_node_takes_only_what_was_nowhere_else_and_the_error_names_that) {
  plan_rig rig(cluster_of(3, 1));
  plan::array_record& u = rig.array("u", 1, 100);
  rig.submit({1}, {writing(u, span_of(0, 80))});
  rig.submit({2}, {reading(u, span_of(0, 30))});
  rig.moves();
  rig.submit({1}, {writing(u, span_of(90, 100))});
  rig.lose(2);
  rig.access(reading(u, span_of(0, 30)));
  EXPECT_EQ(rig.moves(), lines{"u[0:30] 2>0"});
  rig.submit({}, {reading(u, span_of(0, 40))});
  EXPECT_EQ(rig.moves(), lines());
  EXPECT_EQ(rig.errors, (lines{"process 2 died. Lost with it: the task t, which writes u[90:100]",
                               "process 2 died. Lost with it: u[30:80]. Write it anew"}));
}

TEST(planner, a_dead_process_takes_nothing_from_a_node_that_lives_on) {
  plan_rig rig(cluster_of(2, 2));
  plan::array_record& u = rig.array("u", 1, 100);
  rig.submit({2}, {writing(u, u.whole)});
  rig.finish_all();
  rig.lose(3);
  rig.access(reading(u, u.whole));
  EXPECT_EQ(rig.moves(), lines{"u[0:100] 1>0"});
  EXPECT_EQ(rig.errors, lines());
}

TEST(planner, after_a_death_later_tasks_fetch_anew_what_the_dead_process_was_to_receive) {
  plan_rig rig(cluster_of(2, 2));
  plan::array_record& u = rig.array("u", 1, 100);
  rig.submit({0}, {writing(u, u.whole)});
  rig.submit({2}, {reading(u, u.whole)});
  rig.lose(3);
  rig.submit({3}, {reading(u, u.whole)});
  EXPECT_EQ(rig.moves(), lines(2, "u[0:100] 0>1"));
  EXPECT_EQ(rig.errors.size(), 1U);
}

TEST(planner, a_task_behind_a_long_one_goes_to_a_neighbour_whose_many_tasks_all_wait_for_it) {
  plan_rig rig(cluster_of(1, 3));
  plan::array_record& u = rig.array("u", 1, 3);
  plan::step& stuck = rig.submit({}, {writing(u, span_of(0, 1))});
  const int crowded = stuck.worker;
  const int also_in_a_long_task = (crowded + 1) % 3;
  const int idle = (crowded + 2) % 3;
  rig.submit({crowded}, {writing(u, span_of(1, 2))});
  rig.submit({also_in_a_long_task}, {writing(u, span_of(2, 3))});
  for (int i = 0; i < 20; ++i) rig.submit({idle}, {updating(u, span_of(0, 1))});

  rig.planner.balance(1);
  EXPECT_EQ(rig.recalls, std::vector{crowded});
  rig.planner.on_returned(stuck, 1);
  EXPECT_EQ(stuck.worker, idle);
}

TEST(planner, its_maps_stay_small_while_a_window_slides_over_a_long_array) {
  plan_rig rig(cluster_of(1, 1));
  plan::array_record& u = rig.array("u", 1, 100'000);
  for (std::size_t i = 0; i < u.whole.size(); ++i) {
    rig.submit({}, {writing(u, span_of(i, i + 1))});
    rig.finish_all();
  }
  EXPECT_LT(u.usages.part_count() + u.directory.part_count(), 70'000U);
  EXPECT_EQ(rig.planner.pending_steps(), 0U);
}

TEST(planner, pending_rows_and_columns_are_not_noted_element_by_element) {
  constexpr std::size_t side = 512;
  plan_rig rig(cluster_of(1, 2));
  plan::array_record& u = rig.array("u", side, side);
  for (std::size_t i = 0; i < side; ++i) rig.submit({}, {reading(u, tile_of(i, 0, 1, side))});
  for (std::size_t i = 0; i < side; ++i) rig.submit({}, {reading(u, tile_of(0, i, side, 1))});
  EXPECT_LT(u.usages.part_count(), side * side / 8);
  EXPECT_EQ(u.directory.part_count(), 1U);
  EXPECT_EQ(rig.submit({}, {writing(u, tile_of(7, side - 2, 3, 2))}).inputs.size(), 5U);
}

TEST(planner, layers_of_usage_order_every_conflict_and_nothing_else) {
  constexpr std::size_t side = 400;
  plan_rig rig(cluster_of(1, 2));
  plan::array_record& u = rig.array("u", side, side);
  std::vector<plan::step*> tasks;
  tasks.reserve(1024);
  for (std::size_t i = 0; i < side; ++i) tasks.push_back(&rig.submit({}, {reading(u, tile_of(i, 0, 1, side))}));
  for (std::size_t i = 0; i < 100; ++i) tasks.push_back(&rig.submit({}, {reading(u, tile_of(0, i, side, 1))}));
  std::mt19937 random(3);
  for (int i = 0; i < 200; ++i) {
    const std::size_t rows = 1 + random() % (random() % 2 == 0 ? 20 : 100);
    const std::size_t columns = 1 + random() % (random() % 2 == 0 ? 20 : 100);
    const plan::box where = tile_of(random() % 60, random() % 60, rows, columns);
    const std::array choices{reading(u, where), writing(u, where), updating(u, where)};
    tasks.push_back(&rig.submit({}, {choices.at(random() % 3)}));
  }

  const auto conflict = [](const plan::step* one, const plan::step* other) {
    return (one->uses[0].writes || other->uses[0].writes) && one->uses[0].where.overlaps(other->uses[0].where);
  };
  std::vector<std::bitset<1024>> ancestors(tasks.size());  // By slot, as none has retired.
  for (const plan::step* later : tasks) {
    for (const plan::input& each : later->inputs) {
      EXPECT_TRUE(conflict(each.from.get(), later));
      ancestors[later->slot] |= ancestors[each.from.get()->slot];
      ancestors[later->slot].set(each.from.get()->slot);
    }
    for (const plan::step* earlier : std::span(tasks).first(later->slot)) {
      EXPECT_TRUE(!conflict(earlier, later) || ancestors[later->slot][earlier->slot]);
    }
  }
}

TEST(planner, readers_of_the_whole_are_not_noted_in_every_slice) {
  constexpr std::size_t count = 3000;
  plan_rig rig(cluster_of(1, 2));
  plan::array_record& u = rig.array("u", 1, count);
  for (std::size_t i = 0; i < count; ++i) {
    rig.submit({}, {reading(u, span_of(i, i + 1)), reading(u, span_of(0, count))});
  }
  std::size_t noted = 0;
  u.usages.layer_for(span_of(0, 1)).look(span_of(0, 1), [&](const plan::usage& part, const plan::box& /*where*/) {
    noted = part.readers.size();
  });
  EXPECT_LT(noted, count / 4);
  EXPECT_EQ(rig.submit({}, {writing(u, span_of(0, 1))}).inputs.size(), count);
}

TEST(planner, stale_neighbours_move_as_one_box_along_any_axis) {
  plan_rig rig(cluster_of(2, 1));
  const plan::box whole{{0, 4}, {0, 4}, {0, 4}, {0, 4}, {0, 4}};
  plan::array_record& u = rig.planner.add_array("u", whole, 1);
  rig.submit({0}, {writing(u, whole)});
  rig.moves();
  for (std::size_t axis = 0; axis < whole.rank(); ++axis) {
    plan::box half = whole;
    half[axis].end = 2;
    rig.submit({0}, {updating(u, half)});
  }
  rig.moves();
  rig.submit({1}, {reading(u, {{1, 3}, {1, 4}, {0, 3}, {0, 4}, {1, 3}})});
  EXPECT_EQ(rig.moves(), lines{"u[1:3, 1:4, 0:3, 0:4, 1:3] 0>1"});
}

TEST(planner, columns_of_rows_that_lie_on_many_nodes_do_not_move_element_by_element) {
  constexpr std::size_t side = 128;
  plan_rig rig(cluster_of(3, 1));
  plan::array_record& u = rig.array("u", side, side);
  for (std::size_t i = 0; i < side; ++i) {
    rig.submit({.worker = static_cast<int>(i % 2)}, {writing(u, tile_of(i, 0, 1, side))});
  }
  for (std::size_t i = 0; i < side; ++i) rig.submit({.worker = 2}, {reading(u, tile_of(0, i, side, 1))});
  EXPECT_EQ(rig.moves().size(), side);
  EXPECT_EQ(rig.bytes_moved, side * side);
}

TEST(error_log, gives_many_errors_in_order_and_skips_those_that_futures_have_collected) {
  constexpr std::uint64_t count = 100'000;  // With a scan for each, this would run out of time.
  plan::error_log log;
  std::vector<plan::shared_failure> held;
  for (std::uint64_t task = 1; task <= count; ++task) {
    log.add(held.emplace_back(plan::make_failure(std::make_exception_ptr(std::domain_error("no")))), task);
  }
  for (std::size_t i = 0; i < count; i += 2) {
    plan::error_log::collect(held[i + 1], count);
    ASSERT_EQ(log.collect_first(count), held[i]->error);
  }
  EXPECT_EQ(log.collect_first(count), nullptr);
}

void compare_region_map_with_plain_array(std::size_t rank, std::size_t side) {
  std::mt19937 random(1);
  const plan::box whole = plan::box::of_extents(std::vector(rank, side));
  plan::region_map<unsigned> map(whole);
  std::vector<unsigned> plain(whole.size());
  const auto for_each_cell = [&](const plan::box& where, auto visit) {
    for (std::size_t i = 0; i < where.size(); ++i) visit(plain[where.element_at(i).position_in(whole)]);
  };
  for (unsigned round = 0; round < 60; ++round) {
    plan::box where = whole;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      where[axis].begin = random() % (side / 2);
      where[axis].end = where[axis].begin + 1 + random() % (side - where[axis].begin);
    }
    for (int repeat = 0; repeat < 40; ++repeat) map.visit(where, [](unsigned /*state*/, const plan::box& /*part*/) {});
    map.compact_if_due([](unsigned /*state*/) {});
    std::size_t visited = 0;
    map.visit(where, [&](unsigned& state, const plan::box& part) {
      visited += part.size();
      for_each_cell(part, [state](unsigned cell) { EXPECT_EQ(cell, state); });
      state = round % 3;
    });
    EXPECT_EQ(visited, where.size());
    for_each_cell(where, [round](unsigned& cell) { cell = round % 3; });
  }
}

TEST(region_map, equals_a_plain_array_under_random_boxes) {
  compare_region_map_with_plain_array(3, 12);
  compare_region_map_with_plain_array(6, 4);
}

TEST(region_map, equals_a_plain_row_that_is_cut_finely_in_any_order) {
  std::mt19937 random(2);
  constexpr std::size_t length = 3000;
  plan::region_map<unsigned> map(span_of(0, length));
  std::vector<unsigned> plain(length);
  std::size_t most_parts = 0;
  std::size_t begin = 0;
  for (unsigned round = 0; round < 6000; ++round) {
    const bool is_near = random() % 2 == 0;
    begin = (is_near ? begin + length + random() % 9 - 4 : random()) % length;
    const std::size_t end = std::min(length, begin + 1 + random() % 5);
    std::size_t reached = begin;
    map.visit(span_of(begin, end), [&](unsigned& state, const plan::box& part) {
      EXPECT_EQ(part[0].begin, reached);
      for (; reached < part[0].end; ++reached) EXPECT_EQ(state, std::exchange(plain[reached], round % 2));
      state = round % 2;
    });
    EXPECT_EQ(reached, end);
    most_parts = std::max(most_parts, map.part_count());
    if (round % 2000 != 1999) continue;

    // Many long visits make a join due.
    for (int repeat = 0; repeat < 200; ++repeat) map.visit(span_of(0, length), [](unsigned, const plan::box&) {});
    map.compact_if_due([](unsigned /*state*/) {});
    std::vector<unsigned> distinct = plain;
    distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
    EXPECT_EQ(map.part_count(), distinct.size());
  }
  EXPECT_GT(most_parts, 1000U);
}

}  // namespace planner_test
