#include "message/random_values.hpp"
#include "support/job.hpp"

#include <cstring>
#include <functional>
#include <numeric>

namespace {

using namespace support;

int add(int x, int y) { return x + y; }
int subtract(int x, int y) noexcept { return x - y; }
double halve(double x) { return x / 2; }
float halve(float x) { return x / 4; }
std::size_t length(std::string_view text) { return text.size(); }
double total(std::span<const double> x) { return std::accumulate(x.begin(), x.end(), 0.0); }

int counter = 0;

TEST(calls, targets_are_other_processes_that_know_themselves) {
  std::set<int> processes{getpid()};
  for (const ferry::target t : ferry::targets()) {
    processes.insert(ferry::call(t, [] { return getpid(); }));
    EXPECT_EQ(ferry::call(t, ferry::this_target), t);
    EXPECT_EQ(ferry::call(t, ferry::host), ferry::host());
    EXPECT_EQ(ferry::call(t, [] { return ferry::targets(); }), ferry::targets());
    EXPECT_EQ(t.kind(), ferry::device::cpu);
  }
  EXPECT_EQ(processes.size(), 4U);
  EXPECT_EQ(ferry::this_target(), ferry::host());
  EXPECT_TRUE(ferry::targets(ferry::device::cuda).empty());
}

TEST(calls, a_target_describes_its_machine) {
  const ferry::target_info info = a().info();
  EXPECT_FALSE(info.host_name.empty());
  EXPECT_GE(info.cores, 1);
  EXPECT_GT(info.memory, 1U << 20U);
  EXPECT_EQ(info.isa, ferry::host().info().isa);
}

TEST(calls, function_pointers_of_one_type_stay_apart) {
  for (int round = 0; round < 3; ++round) {
    for (int (*function)(int, int) : {+add, static_cast<int (*)(int, int)>(subtract)}) {
      EXPECT_EQ(ferry::call(a(), function, 7, 2), function(7, 2));
    }
  }
}

TEST(calls, lambdas_that_look_alike_stay_apart) {
  const auto first = [] { return 1; };
  const auto second = [] { return 2; };
  EXPECT_EQ(std::pair(ferry::call(a(), first), ferry::call(a(), second)), std::pair(1, 2));
}

TEST(calls, a_named_function_can_be_an_overload) {
  EXPECT_EQ(ferry::call(a(), ferry::fn<add>, 1, 2), 3);
  EXPECT_EQ(ferry::call(a(), ferry::fn<static_cast<double (*)(double)>(halve)>, 8), 4);
  EXPECT_EQ(ferry::call(a(), ferry::fn<static_cast<float (*)(float)>(halve)>, 8.0F), 2);
}

class scaler {
 public:
  constexpr explicit scaler(double factor) : factor_(factor) {}
  double operator()(double x) const { return factor_ * x; }

 private:
  double factor_;
};

struct greeter {
  std::string greeting;
  std::string operator()(const std::string& name) const { return greeting + name; }
};

TEST(calls, function_objects_and_captures_carry_their_state) {
  EXPECT_EQ(ferry::call(a(), scaler(3), 2), 6);
  EXPECT_EQ(ferry::call(a(), greeter{"hello "}, "you"), "hello you");
  EXPECT_EQ(ferry::call(a(), std::plus<>{}, 2, 0.5), 2.5);
  EXPECT_EQ(ferry::call(a(), [k = std::array<long, 20>{4}, t = b()]() mutable { return ++k[0] + t.id(); }),
            5 + b().id());
}

TEST(calls, arguments_convert_as_in_a_local_call) {
  EXPECT_EQ(ferry::call(a(), length, "four"), 4U);
  EXPECT_EQ(ferry::call(a(), length, std::string(1000, 'x')), 1000U);
  const double numbers[]{1, 2, 3};
  EXPECT_EQ(ferry::call(a(), total, numbers), 6);
  EXPECT_EQ(ferry::call(a(), total, std::vector<double>{}), 0);
  EXPECT_EQ(ferry::call(
                a(), [](std::span<const std::string> all) { return all[1]; }, std::array<std::string, 2>{"x", "y"}),
            "y");
  EXPECT_EQ(ferry::call(a(), [](std::optional<long> x, bool flip) { return flip ? -x.value_or(0) : 0; }, 5, true), -5);
  EXPECT_EQ(ferry::call(a(), [](int x, int y = 10) { return x + y; }, 1), 11);
  EXPECT_EQ(ferry::call(a(), [](const auto& text) { return text + "!"; }, "literal"), "literal!");
  EXPECT_EQ(ferry::call(a(), [](int (*f)(int, int)) { return f(3, 4); }, add), 7);
  EXPECT_EQ(*ferry::call(a(), [](std::unique_ptr<int> p) { return p; }, std::make_unique<int>(8)), 8);
}

const std::string kept_text = "kept";

TEST(calls, a_returned_reference_is_copied) {
  EXPECT_EQ(ferry::call(a(), []() -> const std::string& { return kept_text; }), "kept");
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter)
  EXPECT_EQ(ferry::call(a(), [](const std::string& s) -> const std::string& { return s; }, "back"), "back");
}

TEST(calls, random_values_cross_both_ways) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    const samples::everything value = samples::generator(seed).make();
    ASSERT_TRUE(ferry::call(a(), [](samples::everything same) { return same; }, value) == value) << "seed " << seed;
  }
}

template <std::size_t Size>
void expect_raw_bytes_to_cross() {
  std::array<unsigned char, Size> bytes{};
  std::iota(bytes.begin(), bytes.end(), 1);
  for (int round = 0; round < 5; ++round)
    EXPECT_EQ(ferry::call(a(), [](decltype(bytes) same) { return same; }, bytes), bytes);
}

TEST(calls, messages_of_every_size_arrive_whole) {
  expect_raw_bytes_to_cross<8>();
  expect_raw_bytes_to_cross<9>();
  expect_raw_bytes_to_cross<40>();
  expect_raw_bytes_to_cross<41>();
  for (const std::size_t around : {40U, 230U, 32U << 10U, 64U << 10U, 128U << 10U, 5U << 20U}) {
    for (std::size_t size = around - 40; size < around + 40; size += around < 100'000 ? 1 : 27) {
      std::string text(size, 'a');
      for (std::size_t i = 0; i < size; i += 7) text[i] = static_cast<char>(i * 31 + size);
      ASSERT_TRUE(ferry::call(a(), [](std::string same) { return same; }, text) == text) << size;
    }
  }
}

TEST(calls, the_host_can_call_itself) { EXPECT_EQ(ferry::call(ferry::host(), add, 20, 22), 42); }

TEST(calls, calls_from_one_thread_start_in_order) {
  ferry::call(a(), [] { counter = 0; });
  const auto expect_turn = [](int turn, const std::string& /*padding*/) { counter += counter == turn ? 1 : 0; };
  constexpr int calls = 30'000;
  for (int i = 0; i < calls; ++i) {
    if (i % 100 == 0) {
      ferry::post(a(), expect_turn, i, std::string(static_cast<std::size_t>(i) * 3, 'x'));
    } else {
      ferry::post(a(), [](int turn) { counter += counter == turn ? 1 : 0; }, i);
    }
  }
  EXPECT_EQ(ferry::call(a(), [] { return counter; }), calls);
}

TEST(calls, async_sends_with_no_further_help_from_the_caller) {
  const flag arrived = flag::make();
  std::vector<ferry::future<void>> calls;
  calls.reserve(6002);
  for (int i = 0; i < 6000; ++i) calls.push_back(ferry::async(a(), [] {}));
  calls.push_back(ferry::async(a(), [](const std::string& /*large*/) {}, std::string(1U << 20U, 'x')));
  calls.push_back(ferry::async(a(), [arrived] { arrived.raise(); }));
  EXPECT_NO_THROW(arrived.await());
}

TEST(calls, a_reply_leaves_though_the_next_call_is_long) {
  busy_target until_all_are_queued(a());
  const flag replies_seen = flag::make();
  auto first = ferry::async(a(), add, 1, 1);
  auto second = ferry::async(a(), add, 2, 2);
  auto slow = ferry::async(a(), [replies_seen] { replies_seen.await(); });
  until_all_are_queued.release();
  EXPECT_EQ(first.get() + second.get(), 6);
  replies_seen.raise();
  slow.get();
}

TEST(calls, a_great_many_can_be_in_flight) {
  std::vector<ferry::future<int>> results(200'000);
  for (std::size_t i = 0; i < results.size(); ++i)
    results[i] = ferry::async(i % 2 == 0 ? a() : b(), add, static_cast<int>(i), 1);
  for (std::size_t i = results.size(); i-- != 0;) ASSERT_EQ(results[i].get(), static_cast<int>(i) + 1);
}

int sum_from_threads(ferry::target where, int thread_count) {
  std::atomic<int> right{0};
  std::vector<std::jthread> threads;
  threads.reserve(static_cast<std::size_t>(thread_count));
  for (int k = 0; k < thread_count; ++k) {
    threads.emplace_back([&right, where, k] {
      for (int i = 0; i < 100; ++i) right += ferry::call(where, add, k, i) == k + i ? 1 : 0;
    });
  }
  threads.clear();
  return right;
}

TEST(calls, any_thread_of_any_process_may_call) {
  EXPECT_EQ(sum_from_threads(a(), 100), 100 * 100);
  EXPECT_EQ(ferry::call(a(), sum_from_threads, b(), 8), 8 * 100);
  EXPECT_EQ(ferry::call(a(), sum_from_threads, ferry::host(), 8), 8 * 100);
}

TEST(calls, misuse_is_an_error) {
  EXPECT_CONTAINS(message_of([] { ferry::call(ferry::target(), add, 1, 2); }), "default-constructed");
  EXPECT_CONTAINS(message_of([] { ferry::call(a(), static_cast<int (*)(int, int)>(nullptr), 1, 2); }), "null");
  EXPECT_CONTAINS(message_of([] { const ferry::runtime second(0, nullptr); }), "already has a runtime");
  EXPECT_CONTAINS(message_of([] { ferry::call(a(), [] { const ferry::runtime second(0, nullptr); }); }), "already has");
}

struct picky {
  picky() = default;
  explicit picky(int /*whole*/) : way(1) {}
  picky(double /*real*/) : way(2) {}
  void serialize(auto& archive) { archive(way); }
  int way = 0;
};

TEST(calls, a_conversion_uses_no_explicit_constructor) {
  EXPECT_EQ(ferry::call(a(), [](picky p) { return p.way; }, 1), 2);
}

TEST(calls, a_lambda_can_be_an_argument) {
  EXPECT_EQ(ferry::call(a(), [](auto f) { return f(2); }, [k = 3](int x) { return k * x; }), 6);
}

}  // namespace
