#include "gpu/assignment.hpp"

#include <gtest/gtest.h>

namespace {

using ferry::device_mapping_mode;
using ferry::detail::visible_devices;

/// Each letter of `sees` is a device. Rank 0 is a host that has targets.
visible_devices process(int rank, const std::string& node, const std::string& sees) {
  visible_devices seen{rank, node, rank != 0, {}};
  for (const char device : sees) seen.devices.push_back({std::string(1, device), "", "", 1, 1});
  return seen;
}

/// As "rank:ordinal=device", apart by spaces.
std::string assign(const std::vector<visible_devices>& processes, device_mapping_mode mode) {
  std::string text;
  for (const auto& each : ferry::detail::assign_devices(processes, mode)) {
    text += std::to_string(each.rank) + ":" + std::to_string(each.ordinal) + "=" + each.description.identity + " ";
  }
  return text;
}

/// A letter for each process, or a dash if it has no device.
std::string local_devices(const std::vector<visible_devices>& processes, device_mapping_mode mode) {
  const auto assigned = ferry::detail::assign_devices(processes, mode);
  std::string text;
  for (const std::int32_t place : ferry::detail::choose_local_devices(processes, assigned)) {
    text += place == ferry::detail::no_device ? "-" : assigned.at(static_cast<std::size_t>(place)).description.identity;
  }
  return text;
}

TEST(assignment, processes_that_drive_no_device_share_those_of_their_node_evenly) {
  std::vector job{process(0, "n", "AB"), process(1, "n", "AB"), process(2, "n", "AB"), process(3, "n", "AB"),
                  process(4, "m", "CD"), process(5, "m", "CD"), process(6, "bare", "")};
  EXPECT_EQ(local_devices(job, device_mapping_mode::rank), "BABACD-");
  EXPECT_EQ(local_devices(job, device_mapping_mode::node), "ABABCD-");
}

TEST(assignment, a_process_shares_a_device_that_it_sees_if_it_sees_any) {
  const std::vector job{process(0, "n", "A"), process(1, "n", "B"), process(2, "n", "B"), process(3, "n", "B"),
                        process(4, "n", "")};
  EXPECT_EQ(local_devices(job, device_mapping_mode::rank), "ABBBA");
}

TEST(assignment, by_node_the_first_process_of_each_takes_all) {
  const std::vector job{process(0, "n", "AB"), process(1, "n", "AB"), process(2, "m", "AB"), process(3, "m", "AB")};
  EXPECT_EQ(assign(job, device_mapping_mode::node), "0:0=A 0:1=B 2:0=A 2:1=B ");
}

TEST(assignment, by_rank_the_targets_come_before_the_host_and_then_all_take_turns) {
  const auto job = [](const std::string& sees) {
    return std::vector{process(0, "n", sees), process(1, "n", sees), process(2, "n", sees)};
  };
  EXPECT_EQ(assign(job("AB"), device_mapping_mode::rank), "1:0=A 2:1=B ");
  EXPECT_EQ(assign(job("ABC"), device_mapping_mode::rank), "0:2=C 1:0=A 2:1=B ");
  EXPECT_EQ(assign(job("ABCD"), device_mapping_mode::rank), "0:2=C 1:0=A 1:3=D 2:1=B ");
}

TEST(assignment, a_launcher_that_shows_each_rank_its_own_gpu_loses_none) {
  const std::vector job{process(0, "n", "A"), process(1, "n", "B"), process(2, "n", "B"), process(3, "n", "")};
  for (const device_mapping_mode mode : {device_mapping_mode::node, device_mapping_mode::rank})
    EXPECT_EQ(assign(job, mode), "0:0=A 1:0=B ");
}

}  // namespace
