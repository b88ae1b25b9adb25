#include "support/job.hpp"

#include <memory>
#include <set>

namespace {

using namespace support;

int same(int x) { return x; }
int refuse(int /*x*/) { throw std::invalid_argument("refused"); }

TEST(futures, an_empty_one_throws) {
  ferry::future<int> result;
  EXPECT_FALSE(result.valid());
  EXPECT_THROW(result.get(), ferry::error);
  EXPECT_THROW(static_cast<void>(result.ready()), ferry::error);
  result = ferry::async(a(), same, 1);
  EXPECT_EQ(result.get(), 1);
  EXPECT_CONTAINS(message_of([&] { result.get(); }), "already consumed");
}

TEST(futures, ready_and_wait_for_tell_whether_it_is_done) {
  busy_target busy(a());
  ferry::future<int> result = ferry::async(a(), same, 1);
  EXPECT_FALSE(result.ready());
  const auto start = std::chrono::steady_clock::now();
  EXPECT_FALSE(result.wait_for(30ms));
  EXPECT_GE(std::chrono::steady_clock::now() - start, 30ms);
  EXPECT_FALSE(result.wait_for(-1s));
  busy.release();
  EXPECT_TRUE(result.wait_for(std::chrono::hours::max()));
  EXPECT_TRUE(result.ready());
}

TEST(futures, wait_for_times_out_inside_a_call_too) {
  const busy_target busy(b());
  EXPECT_FALSE(ferry::call(a(), [] { return ferry::async(b(), same, 1).wait_for(10ms); }));
}

TEST(futures, polling_ready_is_enough_for_calls_back_and_continuations) {
  auto result = ferry::async(a(), [] { return ferry::call(ferry::host(), same, 4); }).then([](int x) { return x + 1; });
  while (!result.ready()) std::this_thread::yield();
  EXPECT_EQ(result.get(), 5);
}

TEST(futures, then_chains_and_unwraps) {
  int seen = 0;
  auto result = ferry::async(a(), same, 2)
                    .then([](int x) { return ferry::async(b(), same, x * 10); })
                    .then([&seen](int x) { seen = x; })
                    .then([owned = std::make_unique<int>(1)]() mutable { return std::move(owned); });
  EXPECT_EQ(*result.get(), 1);
  EXPECT_EQ(seen, 20);
}

TEST(futures, an_error_skips_continuations) {
  bool ran = false;
  auto skipped = ferry::async(a(), refuse, 1).then([&ran](int /*x*/) { ran = true; });
  EXPECT_THROW(skipped.get(), std::invalid_argument);
  EXPECT_FALSE(ran);
  EXPECT_THROW(ferry::async(a(), same, 1).then(refuse).get(), std::invalid_argument);
}

TEST(futures, a_long_chain_needs_no_deep_stack) {
  busy_target busy(a());
  ferry::future<int> result = ferry::async(a(), same, 0);
  for (int i = 0; i < 100'000; ++i) result = result.then([](int x) { return x + 1; });
  busy.release();
  EXPECT_EQ(result.get(), 100'000);
}

TEST(futures, dropping_one_neither_blocks_nor_cancels) {
  busy_target busy(a());
  bool continued = false;
  const auto captured = std::make_shared<int>();
  ferry::async(a(), same, 1).then([&continued, captured](int /*x*/) { continued = true; });
  busy.release();
  ferry::call(a(), same, 2);
  EXPECT_TRUE(continued);
  EXPECT_EQ(captured.use_count(), 1);
}

TEST(futures, when_all_gives_the_results_in_order) {
  std::vector<ferry::future<int>> results(3);
  for (int i = 0; i < 3; ++i) results[static_cast<std::size_t>(i)] = ferry::async(i == 1 ? b() : a(), same, i);
  EXPECT_EQ(ferry::when_all(results).get(), (std::vector{0, 1, 2}));
  EXPECT_TRUE(ferry::when_all(std::vector<ferry::future<int>>()).get().empty());
  auto mixed =
      ferry::when_all(ferry::async(a(), same, 1), ferry::async(b(), [] {}), ferry::async(c(), [] { return 0.5; }));
  EXPECT_EQ(mixed.get(), std::tuple(1, 0.5));
}

TEST(futures, when_all_waits_for_all_before_it_throws) {
  busy_target busy(b());
  std::vector<ferry::future<int>> results;
  results.push_back(ferry::async(a(), refuse, 1));
  results.push_back(ferry::async(b(), same, 1));
  auto all = ferry::when_all(std::move(results));
  EXPECT_FALSE(all.wait_for(20ms));
  busy.release();
  EXPECT_THROW(all.get(), std::invalid_argument);
}

TEST(futures, when_any_gives_a_ready_one_and_passes_over_consumed_ones) {
  busy_target busy(a());
  std::vector<ferry::future<int>> results;
  results.push_back(ferry::async(a(), same, 10));
  results.push_back(ferry::async(b(), same, 11));
  ferry::when_any(results);  // Dropped while pending.
  EXPECT_EQ(ferry::when_any(results[0], results[1]).get(), 1U);
  EXPECT_EQ(results[ferry::when_any(results).get()].get(), 11);
  busy.release();
  EXPECT_EQ(results[ferry::when_any(results).get()].get(), 10);
  EXPECT_THROW(ferry::when_any(results), ferry::error);
}

ferry::future<int> add_remotely(int x, int y) {
  const int first = co_await ferry::async(b(), same, x);
  ferry::future<int> second = ferry::async(c(), same, y);
  co_return first + co_await second;
}

ferry::future<void> catch_and_throw() {
  try {
    co_await ferry::async(a(), refuse, 1);
  } catch (const std::invalid_argument&) {
    throw std::range_error("translated");
  }
}

TEST(futures, a_coroutine_awaits_them_and_returns_one) {
  EXPECT_EQ(add_remotely(1, 2).get(), 3);
  EXPECT_EQ(ferry::call(a(), add_remotely, 3, 4), 7);
  EXPECT_THROW(catch_and_throw().get(), std::range_error);
}

TEST(futures, dropping_a_combined_one_waits_for_its_copies_but_not_its_calls) {
  const ferry::buffer<int> data(a(), 100'000);
  const std::vector<int> source(data.size());
  const busy_target busy(b());
  ferry::when_all(ferry::copy_async(source, data), ferry::async(b(), same, 1));
  ferry::copy_async(source, data).then([] { return ferry::async(b(), same, 1); });
  EXPECT_EQ(ferry::call(a(), same, 2), 2);
}

TEST(futures, continuations_that_wait_for_a_future_hold_no_stack) {
  busy_target busy(b());
  std::vector<ferry::future<int>> results(26'000);
  for (auto& result : results)
    result = ferry::async(a(), same, 1).then([](int x) { return ferry::async(b(), same, x); });
  EXPECT_EQ(ferry::async(a(), same, 3).then(same).get(), 3);
  busy.release();
  EXPECT_EQ(ferry::when_all(results).get(), std::vector(26'000, 1));
}

TEST(futures, a_zero_wait_in_a_call_sees_a_reply_that_has_arrived) {
  const auto poll_once = [](flag replied) {
    auto result = ferry::async(b(), same, 1);
    ferry::post(b(), [replied] { replied.raise(); });
    replied.await();
    int polls = 1;
    for (; !result.wait_for(0s); ++polls) std::this_thread::sleep_for(5ms);
    return polls;
  };
  EXPECT_LE(ferry::call(a(), poll_once, flag::make()), 5);
}

}  // namespace
