#include "memory/hazard_tracker.hpp"

#include "runtime/sync/runtime_lock.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace hazard_tracker_test {
namespace {

using access_kind = ferry::detail::access;
using ferry::detail::buffer_use;
using ferry::detail::hazard_tracker;
using ferry::detail::resource;

buffer_use use_of(std::uint64_t offset, std::uint64_t size, access_kind how) {
  return {{{{}, 1, 0, 0}, offset, size}, how};
}

TEST(hazard_tracker, calls_on_an_array_between_copies_of_its_elements_each_follow_a_few) {
  constexpr std::uint64_t count = 500;
  const ferry::detail::runtime_guard lock(ferry::detail::runtime_lock);
  hazard_tracker order([](const resource& /*unused*/) {});
  std::vector<hazard_tracker::entry> entered;
  for (std::uint64_t i = 0; i < count; ++i) {
    entered.push_back(order.enter(hazard_tracker::activity::call, 1, {use_of(0, count, access_kind::shared_write)}));
    entered.push_back(order.enter(hazard_tracker::activity::copy, 1, {use_of(i, 1, access_kind::read)}));
  }
  for (const hazard_tracker::entry& each : entered) ASSERT_LT(hazard_tracker::blocker_count(each), 8);
  for (const hazard_tracker::entry& each : entered) {
    ASSERT_FALSE(hazard_tracker::is_blocked(each));
    order.leave(each);
  }
  EXPECT_FALSE(order.is_in_use(use_of(0, 1, access_kind::read).where.buffer));
}

struct pending {
  bool is_copy;
  buffer_use use;
  hazard_tracker::entry entry;
};

/// Ends one at random that is not blocked, which must then conflict with no earlier one.
void end_one(hazard_tracker& order, std::vector<pending>& all, std::mt19937& random) {
  ASSERT_FALSE(hazard_tracker::is_blocked(all.front().entry));
  auto chosen = all.begin() + static_cast<std::ptrdiff_t>(random() % all.size());
  while (hazard_tracker::is_blocked(chosen->entry)) --chosen;
  EXPECT_TRUE(std::none_of(all.begin(), chosen, [&](const pending& earlier) {
    return (earlier.is_copy || chosen->is_copy) && conflict(earlier.use, chosen->use);
  }));
  order.leave(chosen->entry);
  all.erase(chosen);
}

TEST(hazard_tracker, nothing_on_a_global_array_overtakes_what_it_conflicts_with) {
  std::mt19937 random(16);
  const ferry::detail::runtime_guard lock(ferry::detail::runtime_lock);
  hazard_tracker order([](const resource& /*unused*/) {});
  std::vector<pending> all;
  for (int round = 0; round < 3000; ++round) {
    const bool is_copy = random() % 2 == 0;
    const access_kind writing = is_copy ? access_kind::write : access_kind::shared_write;
    const access_kind how = random() % (is_copy ? 8 : 2) == 0 ? writing : access_kind::read;
    const buffer_use use = random() % 2 == 0 ? use_of(0, 16, how) : use_of(random() % 14, 2, how);
    all.push_back({is_copy, use,
                   order.enter(is_copy ? hazard_tracker::activity::copy : hazard_tracker::activity::call, 1, {use})});
    if (all.size() > 60) end_one(order, all, random);
  }
  while (!all.empty() && !testing::Test::HasFatalFailure()) end_one(order, all, random);
}

}  // namespace
}  // namespace hazard_tracker_test
