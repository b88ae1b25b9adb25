#include "support/job.hpp"

#include <algorithm>
#include <list>
#include <numeric>
#include <ranges>
#include <sstream>

namespace {

using namespace support;

std::vector<std::string> journal;

struct padding {
  virtual ~padding() = default;
  long unused = 0;
};

struct shape {
  virtual ~shape() = default;
  [[nodiscard]] virtual std::string name() const { return "shape"; }
};

class tally final : public padding, public shape {
 public:
  tally(std::string label, long start) : label_(std::move(label)), total_(start) {
    if (start < 0) throw std::domain_error("negative");
  }
  tally(const tally&) = delete;
  tally& operator=(const tally&) = delete;
  ~tally() override { journal.push_back(label_ + " ended at " + std::to_string(total_)); }

  long add(long n) noexcept { return total_ += n; }
  void add_all(std::span<const long> numbers) {
    let_others_run();
    total_ += std::accumulate(numbers.begin(), numbers.end(), 0L);
  }
  [[nodiscard]] std::string name() const override { return label_; }

 private:
  std::string label_;
  long total_;
};

long add_twice(tally& self, long n) { return self.add(2 * n); }

TEST(objects, keep_their_state_on_the_target) {
  const auto object = ferry::make_remote<tally>(a(), "sum", 10);
  EXPECT_EQ(object.target(), a());
  ferry::post(object, &tally::add, 1);
  EXPECT_EQ(ferry::async(object, &tally::add, 2).get(), 13);
  EXPECT_EQ(ferry::call(object, ferry::fn<&tally::add>, 3), 16);
  EXPECT_EQ(ferry::call(object, add_twice, 2), 20);
  EXPECT_EQ(ferry::call(object, ferry::fn<add_twice>, 1), 22);
  EXPECT_EQ(ferry::call(object, [k = 3](auto& self) { return self.add(k); }), 25);
}

TEST(objects, virtual_and_inherited_methods_find_their_code) {
  const auto object = ferry::make_remote<tally>(a(), "own", 0);
  EXPECT_EQ(ferry::call(object, &tally::name), "own");
  EXPECT_EQ(ferry::call(object, &shape::name), "own");
  EXPECT_EQ(ferry::call(object, static_cast<std::string (tally::*)() const>(&shape::name)), "own");
}

TEST(objects, outlive_their_calls_and_then_are_destroyed) {
  ferry::call(a(), [] { journal.clear(); });
  const ferry::buffer<long> numbers(a(), 2);
  ferry::copy(std::vector{3L, 4L}, numbers);
  ferry::async(ferry::make_remote<tally>(a(), "brief", 0), &tally::add_all, numbers).get();
  ferry::async(ferry::make_remote<tally>(a(), "unawaited", 1), &tally::add_all, numbers).wait();
  const auto entries = ferry::call(a(), [] { return journal; });
  EXPECT_EQ(std::count(entries.begin(), entries.end(), "brief ended at 7"), 1);
  auto pending = ferry::async(ferry::make_remote<tally>(a(), "dropped", 2), &tally::add_all, numbers);
  pending.get();
  EXPECT_EQ(ferry::call(a(), [] { return journal.back(); }), "dropped ended at 9");
}

TEST(objects, errors_reach_the_caller) {
  EXPECT_THROW(ferry::make_remote<tally>(a(), "bad", -1), std::domain_error);
  EXPECT_CONTAINS(message_of([] { ferry::call(ferry::remote<tally>(), &tally::add, 1); }), "default-constructed");
}

std::string own_id(std::string_view prefix) { return std::string(prefix) + std::to_string(ferry::this_target().id()); }
std::string join(const std::string& left, const std::string& right) { return left + right; }

/// Longer than the job, so that the tree has some depth.
std::vector<ferry::target> many_targets(std::size_t count) {
  const std::vector<ferry::target> all{a(), b(), ferry::host(), c()};
  std::vector<ferry::target> chosen(count);
  for (std::size_t i = 0; i < count; ++i) chosen[i] = all[i * i % 7 % 4];
  return chosen;
}

TEST(collectives, answer_in_target_order_for_any_number) {
  for (std::size_t count = 0; count < 40; ++count) {
    const std::vector<ferry::target> group = many_targets(count);
    std::vector<std::string> expected;
    expected.reserve(count);
    for (const ferry::target t : group) expected.push_back("t" + std::to_string(t.id()));
    EXPECT_EQ(ferry::broadcast(group, own_id, "t"), expected);
    if (count != 0) {
      EXPECT_EQ(ferry::reduce(group, join, ferry::fn<own_id>, "t"),
                std::accumulate(expected.begin(), expected.end(), std::string()));
    }
  }
  EXPECT_THROW(ferry::reduce({}, join, own_id, "t"), ferry::error);
}

TEST(collectives, reduce_keeps_the_type_of_its_fold) {
  EXPECT_EQ(ferry::reduce(many_targets(9), std::plus<int>{}, [] { return true; }), 9);
}

TEST(collectives, pass_on_every_kind_of_argument) {
  const auto check = [k = 2](std::span<const double> x, std::unique_ptr<int> p) { return x[1] == k && *p == 5; };
  EXPECT_EQ(ferry::broadcast(many_targets(9), check, std::vector{1.0, 2.0}, std::make_unique<int>(5)),
            std::vector(9, true));
}

TEST(collectives, do_not_overtake_earlier_calls) {
  for (int round = 0; round < 20; ++round) {
    ferry::broadcast(ferry::targets(), [] { journal.clear(); });
    ferry::post(c(), [](const std::string& large) { journal.push_back(large); }, std::string(1U << 20U, 'x'));
    EXPECT_EQ(ferry::reduce(ferry::targets(), std::plus<>{}, [] { return journal.size(); }), 1U);
  }
}

TEST(collectives, throw_the_first_error_once_all_have_run) {
  ferry::broadcast(ferry::targets(), [] { journal.clear(); });
  const auto fail = [] {
    if (ferry::this_target() != c()) throw std::range_error(own_id("on "));
    std::this_thread::sleep_for(30ms);
    ferry::call(ferry::host(), [] { journal.assign(1, "last"); });
  };
  journal.clear();
  EXPECT_EQ(message_of<std::range_error>([&] { ferry::broadcast(ferry::targets(), fail); }), "on 1");
  EXPECT_EQ(journal.size(), 1U);
}

long square(long x) { return x * x; }

std::vector<long> first_numbers(std::size_t size) {
  std::vector<long> made(size);
  std::iota(made.begin(), made.end(), 0);
  return made;
}

TEST(map, keeps_input_order_at_any_size) {
  for (const std::size_t size : {0U, 1U, 2U, 7U, 1000U, 300'000U}) {
    std::vector<long> expected = first_numbers(size);
    for (long& x : expected) x *= x;
    EXPECT_TRUE(ferry::map(ferry::targets(), square, first_numbers(size)) == expected) << size;
  }
}

TEST(map, takes_any_range_and_converts_its_inputs) {
  EXPECT_EQ(ferry::map({a()}, ferry::fn<square>, std::list{1, 2}), (std::vector{1L, 4L}));
  EXPECT_EQ(ferry::map({ferry::host()}, own_id, std::array{"x", "y"}), (std::vector<std::string>{"x0", "y0"}));
  EXPECT_EQ(ferry::map(
                {a(), b()}, [](auto x) { return x % 2 == 0; }, std::views::iota(0, 3)),
            (std::vector{true, false, true}));
  EXPECT_EQ(ferry::call(a(), [] { return ferry::map(ferry::targets(), square, first_numbers(3)); }),
            (std::vector{0L, 1L, 4L}));
  EXPECT_THROW(ferry::map({}, square, first_numbers(1)), ferry::error);
}

TEST(map, takes_ranges_of_views) {
  const std::vector<long> numbers = first_numbers(5);
  const auto size = [](std::span<const long> chunk) { return chunk.size(); };
  EXPECT_EQ(ferry::map({a()}, size, std::vector{std::span(numbers).first(2), std::span(numbers).last(3)}),
            (std::vector{2UL, 3UL}));
  EXPECT_EQ(ferry::map({a()}, own_id, std::vector<std::string_view>{"t"}).front(), "t1");
}

TEST(map, holds_back_inputs_whose_results_would_pile_up) {
  std::size_t consumed = 0;
  std::size_t most_waiting = 0;
  const auto work = [](long x) {
    if (x == 30'000) std::this_thread::sleep_for(700ms);
    return std::string(x > 30'000 ? 20'000 : 0, 'x');
  };
  const auto note = [&](std::size_t done, std::size_t /*total*/) {
    if (consumed >= 30'000) most_waiting = std::max(most_waiting, done - consumed);
  };
  ferry::map_stream(
      ferry::targets(), work, first_numbers(36'000), [&consumed](const std::string& /*text*/) { ++consumed; }, note);
  EXPECT_LT(most_waiting * 20'000, 48U << 20U);
}

TEST(map, reports_progress) {
  std::vector<std::size_t> reports;
  const auto note = [&reports](std::size_t done, std::size_t total) {
    EXPECT_EQ(total, 500U);
    reports.push_back(done);
  };
  ferry::map(ferry::targets(), [](long /*x*/) {}, first_numbers(500), note);
  EXPECT_GT(reports.size(), 2U);
  EXPECT_TRUE(std::is_sorted(reports.begin(), reports.end()));
  EXPECT_EQ(reports.back(), 500U);
}

TEST(map, does_not_let_queued_inputs_wait_behind_a_long_one) {
  const flag rest_done = flag::make();
  const auto work = [rest_done](long x) {
    if (x == 30) rest_done.await();
    std::this_thread::sleep_for(15ms);
  };
  const auto release_at_the_end = [rest_done](std::size_t done, std::size_t total) {
    if (done == total - 1) rest_done.raise();
  };
  EXPECT_NO_THROW(ferry::map(ferry::targets(), work, first_numbers(60), release_at_the_end));
}

TEST(map, spreads_a_run_of_slow_inputs_among_fast_ones) {
  const auto work = [](long x) {
    if (x >= 50'000 && x < 50'030) std::this_thread::sleep_for(20ms);
    return ferry::this_target();
  };
  const std::vector<ferry::target> ran_on = ferry::map(ferry::targets(), work, first_numbers(100'000));
  EXPECT_EQ(std::set(ran_on.begin() + 50'000, ran_on.begin() + 50'030).size(), 3U);
}

TEST(map, throws_what_the_function_threw) {
  const auto work = [](long x) { return x == 777 ? throw std::domain_error("at 777") : x; };
  EXPECT_EQ(message_of<std::domain_error>([&] { ferry::map(ferry::targets(), work, first_numbers(5000)); }), "at 777");
}

TEST(map, streams_a_single_pass_range) {
  std::istringstream text("3 1 2");
  std::vector<long> seen;
  ferry::map_stream(ferry::targets(), square, std::views::istream<long>(text), [&seen](long x) { seen.push_back(x); });
  EXPECT_EQ(seen, (std::vector{9L, 1L, 4L}));
}

TEST(map, reads_a_stream_only_a_bounded_way_past_a_slow_input) {
  constexpr std::size_t item_size = 100'000;
  std::size_t produced = 0;
  std::size_t consumed = 0;
  std::size_t most_ahead = 0;
  const auto produce = [&](int i) {
    most_ahead = std::max(most_ahead, ++produced - consumed);
    return std::to_string(i) + std::string(item_size, ' ');
  };
  const auto work = [](const std::string& text) {
    if (text.starts_with("5 ")) std::this_thread::sleep_for(500ms);
    return std::stoul(text);
  };
  const auto unsized = std::views::iota(0) | std::views::take_while([](int i) { return i < 1500; });
  ferry::map_stream(ferry::targets(), work, unsized | std::views::transform(produce),
                    [&](std::size_t i) { EXPECT_EQ(i, consumed++); });
  EXPECT_EQ(consumed, 1500U);
  EXPECT_LT(most_ahead * item_size, 40U << 20U);
}

TEST(cancellation, a_queued_call_never_runs_and_says_so_at_once) {
  ferry::call(a(), [] { journal.clear(); });
  const ferry::buffer<long> data(a(), 1);
  busy_target busy(a());
  const auto note = [](const std::string& text) { journal.push_back(text); };
  auto plain = ferry::async(a(), note, "plain");
  auto kept = ferry::async(a(), note, "kept");
  auto combined = ferry::when_all(ferry::async(a(), [](std::span<long> x) { x[0] = 1; }, data).then([] {}));
  plain.cancel();
  combined.cancel();
  EXPECT_THROW(plain.get(), ferry::cancelled);
  EXPECT_THROW(combined.get(), ferry::cancelled);
  busy.release();
  kept.wait();
  kept.cancel();
  EXPECT_NO_THROW(kept.get());
  EXPECT_EQ(ferry::call(
                a(), [](std::span<const long> x) { return x[0] == 0 ? journal : decltype(journal)(); }, data),
            std::vector<std::string>{"kept"});
}

TEST(cancellation, a_running_call_can_poll_for_it) {
  const flag started = flag::make();
  auto running = ferry::async(a(), [started] {
    started.raise();
    while (!ferry::cancellation_requested()) std::this_thread::sleep_for(1ms);
    return "partial result" + std::string();
  });
  auto next = ferry::async(a(), ferry::cancellation_requested);
  started.await();
  running.cancel();
  EXPECT_EQ(running.get(), "partial result");
  EXPECT_FALSE(next.get());
}

TEST(cancellation, ends_a_map_in_the_cancelled_call) {
  const flag started = flag::make();
  auto running = ferry::async(a(), [started] {
    started.raise();
    ferry::map_stream({b()}, square, std::views::iota(0), [](long /*x*/) {});
  });
  started.await();
  running.cancel();
  EXPECT_THROW(running.get(), ferry::cancelled);
}

TEST(cancellation, does_not_let_a_copy_overtake_an_earlier_call) {
  const ferry::buffer<long> data(a(), 1);
  const auto set = [](std::span<long> x, long value) {
    std::this_thread::sleep_for(50ms);
    x[0] = value;
  };
  busy_target busy(a());
  ferry::post(a(), set, data, 1);
  ferry::async(a(), set, data, 2).cancel();
  std::vector<long> seen(1);
  auto copied = ferry::copy_async(data, seen);
  EXPECT_FALSE(copied.wait_for(50ms));
  busy.release();
  copied.get();
  EXPECT_EQ(seen[0], 1);
}

}  // namespace
