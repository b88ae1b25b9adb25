// Which loops are recorded and replayed, with no device.
#include "task/loop_run/replay_cache.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace replay_cache_test {

using namespace ferry::detail;
using action = replay_cache::choice::action;
using std::size_t;

/// Does as the cache chooses, and counts the loops.
class replay_choices : public testing::Test {
 protected:
  void add(std::uint64_t plan, size_t value = 0) {
    waiting.push_back(cache.identify(plan, std::as_bytes(std::span(&value, 1))));
    plans.push_back(plan);
  }

  replay_cache::choice take_turn() {
    replay_cache::choice chosen = cache.choose(waiting);
    const auto count = static_cast<std::ptrdiff_t>(chosen.count);
    const std::vector<launch_id> taken(waiting.begin(), waiting.begin() + count);
    if (chosen.kind == action::record) {
      chosen.recording = std::make_shared<recorded_loops>();
      chosen.recording->launches = taken;
      chosen.recording->plans.assign(plans.begin(), plans.begin() + count);
      cache.add(chosen.recording);
      made.push_back(chosen.recording);
      recorded += chosen.count;
    }
    if (chosen.recording) {
      EXPECT_EQ(chosen.recording->launches, taken);
      EXPECT_EQ(std::ranges::count(taken, unique_launch), 0);
    }
    (chosen.kind == action::launch ? launched : replayed) += chosen.count;
    waiting.erase(waiting.begin(), waiting.begin() + count);
    plans.erase(plans.begin(), plans.begin() + count);
    return chosen;
  }

  /// Calls `add_loop(number)` for each, in batches of random lengths.
  template <class Adder>
  void run(size_t loops, Adder add_loop) {
    for (size_t next = 0; next < loops;) {
      const size_t end = std::min(loops, next + 1 + random() % 500);
      while (next < end) add_loop(next++);
      while (!waiting.empty()) take_turn();
    }
  }

  [[nodiscard]] size_t kept() const {
    return static_cast<size_t>(std::ranges::count_if(made, [](const auto& each) { return !each.expired(); }));
  }

  replay_cache cache;
  std::vector<launch_id> waiting;
  std::vector<std::uint64_t> plans;
  std::vector<std::weak_ptr<recorded_loops>> made;
  size_t launched = 0;
  size_t replayed = 0;
  size_t recorded = 0;
  std::mt19937 random{1};
};

TEST_F(replay_choices, most_of_a_step_of_any_length_is_replayed_wherever_its_batches_end) {
  constexpr size_t loops = 30'000;
  for (const size_t period : {1U, 2U, 10U, 33U, 101U, 500U}) {
    cache = {};
    launched = 0;
    run(loops, [&](size_t number) { add(number % period); });
    EXPECT_LT(launched, loops / 4) << period;
    EXPECT_LE(kept(), replay_cache::capacity);
  }
}

TEST_F(replay_choices, only_the_loops_whose_values_change_are_launched) {
  run(10'000, [&](size_t number) { add(number % 10, number % 10 < 2 ? number : 0); });
  EXPECT_GE(launched, 2'000U);
  EXPECT_LT(launched, 2'500U);
  EXPECT_LT(recorded, 100U);
}

TEST_F(replay_choices, sequences_that_soon_pass_are_seldom_recorded) {
  constexpr size_t loops = 64'000;
  run(loops, [&](size_t number) { add(0, number / 50); });
  EXPECT_GT(recorded, 0U);
  EXPECT_LE(recorded, replay_cache::first_recorded_loops + loops / replay_cache::loops_per_recorded);
  EXPECT_LE(kept(), replay_cache::capacity);
}

TEST_F(replay_choices, a_recording_that_is_queued_gets_a_few_copies_which_then_take_turns) {
  for (size_t i = 0; i < 20 * replay_cache::longest; ++i) add(0);
  std::vector<std::shared_ptr<recorded_loops>> used;
  while (waiting.size() >= replay_cache::longest) {
    const replay_cache::choice chosen = take_turn();
    if (!chosen.recording) continue;
    chosen.recording->is_queued = true;
    used.push_back(chosen.recording);
  }
  ASSERT_EQ(kept(), replay_cache::most_copies);
  for (size_t i = 0; i < used.size(); ++i) EXPECT_EQ(used[i], made[i % made.size()].lock());
}

TEST_F(replay_choices, a_recording_goes_with_any_of_its_plans) {
  run(1000, [&](size_t number) { add(number % 2); });
  cache.forget_plan(2);
  EXPECT_GT(kept(), 0U);
  cache.forget_plan(1);
  EXPECT_EQ(kept(), 0U);
}

}  // namespace replay_cache_test
