// The pure parts of graph loops: sets, cuts, balance, the tree of a reduction, and plans.
#include "task/loop/balance_table.hpp"
#include "task/loop/cut.hpp"
#include "task/loop/loop_planner.hpp"
#include "task/loop/partial_tree.hpp"
#include "task/loop/strips.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <random>
#include <vector>

namespace loop_plans {
namespace {

using namespace ferry::detail;

std::size_t below(std::mt19937& random, std::size_t end) { return random() % end; }

box random_box(std::mt19937& random, std::size_t rank, std::size_t longest) {
  std::vector<index_interval> axes(rank);
  for (index_interval& axis : axes) {
    axis.begin = below(random, 4);
    axis.end = axis.begin + 1 + below(random, longest);
  }
  return box(axes);
}

index_set random_set(std::mt19937& random, std::size_t end) {
  std::vector<index_interval> runs(below(random, 12));
  for (index_interval& run : runs) {
    run.begin = below(random, end);
    run.end = std::min(end, run.begin + below(random, 30));
  }
  return index_set::of_runs(runs);
}

TEST(loop_sets, give_what_their_elements_one_by_one_give) {
  std::mt19937 random(1);
  const box whole{{0, 5}, {0, 6}, {0, 7}};
  for (int round = 0; round < 200; ++round) {
    const index_set one = random_set(random, whole.size());
    const index_set other = random_set(random, whole.size());
    index_set united;
    index_set common;
    index_set left;
    for (std::size_t i = 0; i < whole.size(); ++i) {
      if (one.contains(i) || other.contains(i)) united.append({i, i + 1});
      if (one.contains(i)) (other.contains(i) ? common : left).append({i, i + 1});
    }
    ASSERT_TRUE((one | other) == united && (one & other) == common && one - other == left);

    index_set from_boxes;
    std::size_t size = 0;
    for (const box& each : one.boxes(whole)) {
      from_boxes |= index_set::of_box(each, whole);
      size += each.size();
    }
    ASSERT_TRUE(from_boxes == one && size == one.size());
  }
}

TEST(loop_cuts, hold_each_index_once) {
  std::mt19937 random(2);
  for (int round = 0; round < 300; ++round) {
    const std::size_t rank = 1 + below(random, 4);
    const box indices = random_box(random, rank, rank < 3 ? 200 : 12);
    std::vector<double> weights(1 + below(random, 20));
    for (double& each : weights) each = static_cast<double>(1 + below(random, 8));
    index_set all;
    std::size_t size = 0;
    for (const box& part : cut_indices({indices, indices, weights, round % 3 == 0, round % 2 == 0})) {
      all |= index_set::of_box(part, indices);
      size += part.size();
    }
    ASSERT_TRUE(all == index_set({0, indices.size()}) && size == indices.size()) << round;
  }
}

TEST(loop_cuts, keep_the_rims_of_a_cube_small_and_follow_the_weights) {
  const box cube{{0, 96}, {0, 96}, {0, 96}};
  const std::vector<double> even(64, 1);
  for (const box& part : cut_indices({cube, cube, even})) {
    EXPECT_TRUE(part.extent(0) == 24 && part.extent(1) == 24 && part.extent(2) == 24);
  }
  const box line{{0, 1000}};
  const std::vector<double> uneven{3, 1};
  EXPECT_NEAR(static_cast<double>(cut_indices({line, line, uneven}).front().size()), 750, 4);
}

TEST(loop_balance, follows_a_slow_target_but_not_one_slow_moment) {
  balance shares({1, 1}, 1e-6);
  const std::vector<double> even{0.01, 0.01};
  const std::vector<double> uneven{0.01, 0.03};
  for (int run = 0; run < 40; ++run) shares.learn(run == 7 ? uneven : even, 0.02);
  EXPECT_EQ(shares.weights()[0], shares.weights()[1]);
  for (int run = 0; run < 4; ++run) shares.learn(uneven, 0.04);
  EXPECT_NEAR(shares.weights()[0] / shares.weights()[1], 3, 0.1);
}

TEST(loop_balance, keeps_a_small_loop_on_few_targets) {
  balance shares(std::vector<double>(16, 1), 1e-6);
  const std::vector<double> seconds(16, 1e-7);
  for (int run = 0; run < 8; ++run) shares.learn(seconds, 2.5e-6);
  EXPECT_EQ(shares.weights().size(), 2U);
  shares.learn(seconds, 1e-3);
  EXPECT_EQ(shares.weights().size(), 16U);
}

TEST(loop_balance, is_one_for_domains_that_are_tied) {
  balance_table table;
  const balance guess({1, 1}, 1e-6);
  const std::shared_ptr<balance> of_nodes = table.find_or_add(1, guess);
  const std::uint32_t generation = of_nodes->generation();
  table.tie(2, of_nodes);
  const std::shared_ptr<balance> of_cells = table.find_or_add(3, guess);
  table.tie(1, of_cells);
  EXPECT_TRUE(table.find_or_add(1, guess) == of_cells && table.find_or_add(2, guess) == of_cells);
  EXPECT_NE(of_nodes->generation(), generation);
  EXPECT_NE(table.find_or_add(4, guess), of_cells);
}

/// It is not associative, so it shows the shape of the tree.
void combine_unevenly(const void* /*operation*/, std::byte* left, const std::byte* right) {
  const std::uint64_t both = 3 * from_bytes<std::uint64_t>(left) + 5 * from_bytes<std::uint64_t>(right) + 1;
  std::memcpy(left, &both, sizeof both);
}

std::uint64_t reduce_on(const loop_description& loop, std::size_t targets) {
  const std::vector<double> weights(targets, 1);
  std::vector<byte_buffer> shares;
  for (const box& part : cut_indices({loop.indices, loop.indices, weights, false, true})) {
    partial_tree tree(loop, part);
    std::ranges::fill(tree.leaf_values(), std::byte{1});
    tree.fold(combine_unevenly, nullptr);
    shares.emplace_back(tree.share());
  }
  partial_tree root(loop, {});
  root.set_shares(shares);
  root.fold(combine_unevenly, nullptr);
  return from_bytes<std::uint64_t>(root.result().data());
}

TEST(loop_reductions, have_one_tree_for_any_cut) {
  std::mt19937 random(3);
  for (int round = 0; round < 100; ++round) {
    const std::size_t rank = 1 + below(random, 3);
    const loop_description loop{"sum", random_box(random, rank, rank < 3 ? 300 : 40), {}, {}, 8, round % 2 == 0};
    ASSERT_EQ(reduce_on(loop, 1), reduce_on(loop, 2 + below(random, 15))) << round;
  }
}

/// Nodes with one member each, and a loop over one array of `size` elements, all of which the first has.
struct plan_of_nodes {
  plan_of_nodes(int nodes, footprint_kind kind, loop_access access, std::size_t size = 400) {
    for (int node = 0; node < nodes; ++node) {
      described.spaces.push_back({ferry::device::cpu, node, node, {node}});
      members.push_back({node, node, node});
    }
    footprint used;
    used.slice = {{0, size}};
    used.kind = kind;
    used.access = access;
    used.widths[0] = 1;
    loop = {"loop", used.slice, {{1, "a", used.slice, 8}}, {used}};
    parts = cut_indices({loop.indices, loop.indices, std::vector<double>(members.size(), 1)});
    where.valid.resize(members.size());
    where.valid[0] = index_set({0, size});
  }

  loop_plan next(const row_table& rows = row_table(1)) {
    const loop_planner planner(described, members);
    const demand_table demands = planner.demands_of(loop, parts, rows);
    loop_plan plan = planner.plan_moves(loop, demands, {where});
    planner.add_run(plan, loop, parts, demands);
    where = plan.after[0];
    return plan;
  }

  machine described;
  std::vector<loop_member> members;
  loop_description loop;
  std::vector<box> parts;
  distribution where;
};

TEST(loop_plans, move_only_the_rims_of_a_repeated_stencil_and_run_the_inside_first) {
  plan_of_nodes job(4, footprint_kind::around, loop_access::write);
  EXPECT_EQ(job.next().bytes_moved, 305U * 8);
  const loop_plan repeated = job.next();
  EXPECT_EQ(repeated.bytes_moved, 6U * 8);
  EXPECT_EQ(repeated.members[1].receives.size(), 2U);
  EXPECT_TRUE(repeated.members[1].inside == box({{101, 199}}));
  EXPECT_TRUE(repeated.members[3].inside == box({{301, 400}}));
  EXPECT_TRUE(job.next().after == repeated.after);
}

TEST(loop_plans, give_each_scattered_element_to_its_first_part_with_one_message_for_each_pair) {
  std::mt19937 random(4);
  plan_of_nodes job(5, footprint_kind::through, loop_access::accumulate);
  auto rows = std::make_shared<std::vector<named_rows>>(5);
  for (named_rows& each : *rows) each.all = random_set(random, job.loop.indices.size());
  const loop_plan plan = job.next({rows});
  index_set earlier;
  for (std::size_t member = 0; member < 5; ++member) {
    const member_plan& own = plan.members[member];
    EXPECT_TRUE(own.arrays[0].owned == (*rows)[member].all - earlier);
    index_set contributed;
    for (const parcel_plan& parcel : own.contributes) {
      EXPECT_EQ(std::ranges::count(own.contributes, parcel.peer, &parcel_plan::peer), 1);
      contributed |= parcel.items.at(0).elements & plan.members[parcel.peer].arrays[0].owned;
    }
    EXPECT_TRUE(contributed == ((*rows)[member].all & earlier));
    earlier |= (*rows)[member].all;
  }
}

/// Each index names the rows within `width` of it.
row_table rows_of_band(const plan_of_nodes& job, std::size_t width) {
  const auto rows = std::make_shared<std::vector<named_rows>>();
  for (const box& part : job.parts) {
    named_rows& named = rows->emplace_back();
    for (std::size_t layer = 0; layer < layer_count(part); ++layer) {
      const index_interval own = indices_of_layers(part, {layer, layer + 1})[0];
      named.by_layer.push_back(
          {own.begin - std::min(own.begin, width), std::min(own.end + width, job.loop.indices.size())});
      named.all.append(named.by_layer.back());
    }
  }
  return {rows};
}

TEST(loop_plans, run_the_inside_of_a_mesh_first) {
  plan_of_nodes job(3, footprint_kind::through, loop_access::read, std::size_t{3} * 2560);
  for (std::size_t node = 0; node < 3; ++node) job.where.valid[node] = index_set(job.parts[node][0]);
  const loop_plan plan = job.next(rows_of_band(job, 300));
  EXPECT_TRUE(plan.members[0].inside == box({{0, 2560 - 512}}));
  EXPECT_TRUE(plan.members[1].inside == box({{2560 + 512, 2 * 2560 - 512}}));
}

TEST(loop_strips, add_in_place_only_to_what_no_earlier_index_touches) {
  std::mt19937 random(5);
  for (int round = 0; round < 50; ++round) {
    plan_of_nodes job(1 + round % 3, footprint_kind::through, loop_access::accumulate, 1000 + below(random, 100'000));
    const std::size_t width = below(random, std::size_t{2} << below(random, 14));
    for (const member_plan& own : job.next(rows_of_band(job, width)).members) {
      std::size_t next = own.part[0].begin;
      for (const strip& each : cut_into_strips(own, 1 + below(random, 16))) {
        const index_interval in_place = each.in_place[0];
        const index_interval inside = each.inside[0];
        ASSERT_EQ(each.indices[0].begin, next);
        ASSERT_TRUE(in_place.size() == 0 || next == 0 || in_place.begin >= next + width) << round;
        ASSERT_TRUE(inside.size() == 0 || inside.begin == 0 ||
                    inside.begin >= in_place.begin + std::min(width, inside.begin))
            << round;
        next = each.indices[0].end;
      }
      ASSERT_EQ(next, own.part[0].end);
    }
  }
}

TEST(loop_strips, use_all_cores_for_a_mesh_in_a_fair_order_and_one_for_a_mesh_in_none) {
  plan_of_nodes job(1, footprint_kind::through, loop_access::accumulate, 1'000'000);
  EXPECT_EQ(cut_into_strips(job.next(rows_of_band(job, 100)).members[0], 8).size(), 8U);
  EXPECT_EQ(cut_into_strips(job.next(rows_of_band(job, 1'000'000)).members[0], 8).size(), 1U);
}

}  // namespace
}  // namespace loop_plans
