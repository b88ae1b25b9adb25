#include "runtime/launch/placement.hpp"

#include <gtest/gtest.h>

namespace {

using namespace ferry::detail;

std::vector<cpu_list> masks(const core_pool& pool, ferry::bind_mode mode) {
  std::vector<cpu_list> found;
  for (const core_assignment& each : plan_placement(pool, mode)) found.push_back(each.cpus);
  return found;
}

TEST(placement, auto_pins_nothing_and_shares_out_every_core) {
  const std::vector<core_assignment> assignments =
      plan_placement({{0, 1, 2, 3, 4}, 5, true, 2}, ferry::bind_mode::automatic);
  EXPECT_TRUE(assignments[0].cpus.empty() && assignments[1].cpus.empty() && assignments[2].cpus.empty());
  EXPECT_EQ(assignments[1].cores + assignments[2].cores, 5);
}

const std::vector<cpu_list> interleaved_nodes{{0, 2, 4, 6}, {1, 3, 5, 7}};

TEST(placement, auto_spreads_targets_over_numa_nodes_within_the_mask) {
  EXPECT_EQ(masks({{0, 1, 2, 3}, 4, true, 4, interleaved_nodes}, ferry::bind_mode::automatic),
            (std::vector<cpu_list>{{}, {0, 2}, {0, 2}, {1, 3}, {1, 3}}));
  EXPECT_EQ(masks({{0, 1, 2, 3}, 4, true, 1, interleaved_nodes}, ferry::bind_mode::automatic),
            (std::vector<cpu_list>{{}, {}}));
  EXPECT_EQ(masks({{0, 2}, 2, false, 2, interleaved_nodes}, ferry::bind_mode::automatic),
            (std::vector<cpu_list>{{}, {}}));
}

TEST(placement, cores_under_a_quota_uses_every_node) {
  EXPECT_EQ(masks({{0, 1, 2, 3, 4, 5, 6, 7}, 2, false, 2, interleaved_nodes}, ferry::bind_mode::cores),
            (std::vector<cpu_list>{{0}, {1}}));
}

TEST(placement, cores_gives_the_host_its_own_when_there_is_room) {
  EXPECT_EQ(masks({{2, 3, 6, 7, 9}, 5, true, 2}, ferry::bind_mode::cores),
            (std::vector<cpu_list>{{2}, {3, 6}, {7, 9}}));
}

TEST(placement, cores_keeps_targets_apart_when_there_is_none) {
  EXPECT_EQ(masks({{0, 1}, 2, true, 2}, ferry::bind_mode::cores), (std::vector<cpu_list>{{0}, {1}, {0}}));
}

}  // namespace
