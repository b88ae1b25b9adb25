#include "device/unit.hpp"
#include "device/back_ends.hpp"

#include <gtest/gtest.h>

#include <set>

namespace ferry::detail {
namespace {

TEST(units, name_each_device_of_each_back_end) {
  for (const back_end& each : back_ends()) {
    EXPECT_EQ(&back_end_of(each.kind), &each);
    for (const int ordinal : {0, most_devices_of(each.kind) - 1}) {
      EXPECT_EQ(kind_of(unit_for(each.kind, ordinal)), each.kind);
      EXPECT_EQ(ordinal_of(unit_for(each.kind, ordinal)), ordinal);
    }
  }
  EXPECT_EQ(kind_of(cpu_unit), device::cpu);
}

TEST(units, keep_the_target_ids_that_users_and_traces_know) {
  EXPECT_EQ(device_id(3, 0, unit_for(device::cuda, 0)), 3);
  EXPECT_EQ(device_id(3, 0, unit_for(device::opencl, 1)), 68);
  EXPECT_EQ(device_id(3, 2, unit_for(device::cuda, 5)), 264);
}

TEST(units, have_target_ids_of_their_own_for_as_many_kinds_as_fit) {
  constexpr int processes = 3;
  std::set<int> ids{0, 1, 2};
  for (int rank = 0; rank < processes; ++rank) {
    for (int unit = 1; unit <= UINT8_MAX; ++unit) {
      const int id = device_id(processes, rank, static_cast<unit_number>(unit));
      EXPECT_TRUE(ids.insert(id).second);
      EXPECT_EQ(rank_of_device(processes, id), rank);
      EXPECT_EQ(unit_of_device(processes, id), unit);
    }
  }
}

}  // namespace
}  // namespace ferry::detail
