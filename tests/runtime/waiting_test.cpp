#include "support/job.hpp"

#include <atomic>
#include <numeric>

namespace {

using namespace support;

std::vector<int> events;

int bounce(ferry::target other, int left) {
  return left == 0 ? 0 : 1 + ferry::call(other, bounce, ferry::this_target(), left - 1);
}

TEST(waiting, calls_back_never_deadlock) {
  EXPECT_EQ(ferry::call(a(), bounce, b(), 300), 300);
  EXPECT_EQ(ferry::call(a(), bounce, ferry::host(), 300), 300);
  EXPECT_EQ(ferry::call(a(), bounce, a(), 300), 300);
}

TEST(waiting, a_targets_calls_share_one_thread) {
  const auto thread_after_waiting = [] {
    let_others_run();
    return gettid();
  };
  auto first = ferry::async(a(), thread_after_waiting);
  auto second = ferry::async(a(), thread_after_waiting);
  EXPECT_EQ(first.get(), second.get());
}

TEST(waiting, calls_interleave_only_where_one_waits) {
  const auto work = [](int id, bool waits) {
    events.push_back(id);
    std::this_thread::sleep_for(10ms);
    if (waits) ferry::call(b(), [] {});
    events.push_back(-id);
  };
  busy_target busy(b());
  ferry::call(a(), [] { events.clear(); });
  ferry::post(a(), work, 1, false);
  auto waiter = ferry::async(a(), work, 2, true);
  ferry::call(a(), work, 3, false);
  busy.release();
  waiter.get();
  EXPECT_EQ(ferry::call(a(), [] { return events; }), (std::vector{1, -1, 2, 3, -3, -2}));
}

TEST(waiting, a_call_that_finishes_waiting_goes_on_though_a_later_one_still_waits) {
  busy_target holds_first(b());
  busy_target holds_second(c());
  auto first = ferry::async(a(), [] { ferry::call(b(), [] {}); });
  auto second = ferry::async(a(), [] { ferry::call(c(), [] {}); });
  ferry::call(a(), [] {});
  holds_first.release();
  EXPECT_TRUE(first.wait_for(30s));
  EXPECT_FALSE(second.ready());
}

std::string rethrow_after_waiting(const std::string& text) {
  try {
    try {
      throw std::runtime_error(text);
    } catch (...) {
      let_others_run();
      throw;
    }
  } catch (const std::exception& failure) {
    return failure.what();
  }
}

struct waits_while_unwinding {
  ~waits_while_unwinding() { let_others_run(); }
};

TEST(waiting, each_call_keeps_its_own_exception_state) {
  auto first = ferry::async(a(), rethrow_after_waiting, "first");
  auto second = ferry::async(a(), rethrow_after_waiting, "second");
  auto unwinding = ferry::async(a(), [] {
    const waits_while_unwinding guard;
    throw std::range_error("unwinding");
  });
  EXPECT_TRUE(ferry::call(a(), [] { return !std::current_exception() && std::uncaught_exceptions() == 0; }));
  EXPECT_EQ(first.get(), "first");
  EXPECT_EQ(second.get(), "second");
  EXPECT_THROW(unwinding.get(), std::range_error);
}

TEST(waiting, the_host_runs_calls_only_while_it_waits) {
  events.clear();
  const flag sent = flag::make();
  auto poster = ferry::async(a(), [sent] {
    ferry::post(ferry::host(), [] { events.push_back(1); });
    sent.raise();
  });
  sent.await();
  std::this_thread::sleep_for(30ms);
  EXPECT_TRUE(events.empty());
  poster.get();
  EXPECT_EQ(events.size(), 1U);
}

TEST(waiting, the_host_runs_one_call_at_a_time_however_many_threads_wait) {
  static int unguarded_count;
  static std::atomic<int> running;
  static std::atomic<int> overlaps;
  unguarded_count = running = overlaps = 0;
  const auto on_host = [] {
    ferry::call(c(), [] {});
    overlaps += running++;
    ++unguarded_count;
    std::this_thread::yield();
    --running;
  };
  std::vector<std::jthread> threads(6);
  for (std::jthread& thread : threads) {
    thread = std::jthread([on_host] {
      for (int i = 0; i < 100; ++i)
        ferry::async(a(), [on_host] { ferry::call(ferry::host(), on_host); }).then(on_host).get();
    });
  }
  threads.clear();
  EXPECT_EQ(overlaps, 0);
  EXPECT_EQ(unguarded_count, 1200);
}

TEST(waiting, a_call_has_room_for_large_locals) {
  const auto sum_on_stack = [] {
    std::array<volatile char, 4U << 20U> local{};
    local.back() = 3;
    return local.front() + local.back();
  };
  EXPECT_EQ(ferry::call(a(), sum_on_stack), 3);
}

constexpr std::size_t megabyte = 1U << 20U;

void ignore(const std::string& /*payload*/) {}

/// How many of `count` large posts get through while `blockage` lasts.
template <class Post, class Release>
int posts_before_release(int count, Post post_one, Release release) {
  std::atomic<int> sent{0};
  std::jthread sender([&] {
    for (; sent < count; ++sent) post_one(sent.load());
  });
  int seen = -1;
  for (; seen != sent; std::this_thread::sleep_for(200ms)) seen = sent;
  release();
  return seen;
}

TEST(back_pressure, a_sender_that_outruns_its_receiver_waits) {
  busy_target busy(a());
  const std::string payload(megabyte, 'x');
  EXPECT_LE(
      posts_before_release(40, [&](int /*i*/) { ferry::post(a(), ignore, payload); }, [&] { busy.release(); }), 4);
}

TEST(back_pressure, a_message_larger_than_the_window_goes_alone) {
  busy_target busy(a());
  const std::string payload(9 * megabyte, 'x');
  EXPECT_LE(posts_before_release(3, [&](int /*i*/) { ferry::post(a(), ignore, payload); }, [&] { busy.release(); }), 1);
}

TEST(back_pressure, held_sends_leave_in_order) {
  ferry::call(b(), [] { events.clear(); });
  busy_target busy(b());
  std::vector<ferry::future<void>> senders(30);
  for (int i = 0; i < 30; ++i) {
    senders[static_cast<std::size_t>(i)] = ferry::async(a(), [i] {
      const auto note = [](int id, const std::string& /*payload*/) { events.push_back(id); };
      ferry::post(b(), note, i, std::string(i % 3 == 0 ? 3 * megabyte : 1, 'x'));
    });
  }
  ferry::call(a(), [] {});
  EXPECT_FALSE(senders.back().ready());
  busy.release();
  ferry::when_all(senders).get();
  std::vector<int> expected(30);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(ferry::call(a(), [] { return ferry::call(b(), [] { return events; }); }), expected);
}

TEST(back_pressure, replies_never_wait) {
  const flag all_ran = flag::make();
  std::vector<ferry::future<std::string>> replies(30);
  for (auto& reply : replies) reply = ferry::async(a(), [] { return std::string(megabyte, 'x'); });
  ferry::post(a(), [all_ran] { all_ran.raise(); });
  all_ran.await();
  for (auto& reply : replies) EXPECT_EQ(reply.get().size(), megabyte);
}

TEST(back_pressure, two_targets_can_flood_each_other) {
  const auto flood = [](ferry::target other) {
    for (int i = 0; i < 400; ++i) ferry::post(other, ignore, std::string(megabyte / 16, 'x'));
    return ferry::call(other, [] { return true; });
  };
  auto first = ferry::async(a(), flood, b());
  EXPECT_TRUE(ferry::call(b(), flood, a()) && first.get());
}

TEST(back_pressure, calls_blocked_behind_a_waiting_one_are_bounded_and_let_others_pass) {
  busy_target busy(b());
  const ferry::buffer<int> data(a(), 1);
  const std::string payload(megabyte, 'x');
  const auto post_one = [&](int i) {
    ferry::post(
        a(),
        [](std::span<int> x, bool waits, const std::string& /*payload*/) {
          if (waits) ferry::call(b(), [] {});
          ++x[0];
        },
        data, i == 0, payload);
    if (i == 39) ferry::call(a(), [](std::span<const int> /*x*/) {}, data);
  };
  const auto pass_then_release = [&] {
    ferry::call(a(), ignore, payload);
    busy.release();
  };
  EXPECT_LE(posts_before_release(40, post_one, pass_then_release), 12);
  EXPECT_EQ(ferry::call(a(), [](std::span<const int> x) { return x[0]; }, data), 40);
}

TEST(back_pressure, a_held_call_keeps_its_buffer) {
  busy_target busy(a());
  ferry::buffer<int> data(a(), 1);
  ferry::post(a(), ignore, std::string(5 * megabyte, 'x'));
  auto dropped = ferry::async(b(), [] { std::this_thread::sleep_for(100ms); }).then([&] {
    data = {};
    busy.release();
  });
  EXPECT_EQ(ferry::call(a(), [](std::span<const int> x) { return x.size(); }, data), 1U);
  dropped.get();
}

}  // namespace
