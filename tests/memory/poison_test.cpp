#include "support/job.hpp"

#include <numeric>
#include <random>

namespace poison_test {
namespace {

using namespace support;

void diverge(std::span<int> values) {
  values[0] = -1;
  throw std::domain_error("diverged");
}

void increment(std::span<int> values) {
  for (int& each : values) ++each;
}

int total(std::span<const int> values) { return std::accumulate(values.begin(), values.end(), 0); }

std::string outcome_of_reading(ferry::buffer_slice<int> part) {
  std::vector<int> local(part.size());
  return message_of<std::exception>([&] { ferry::copy(part, local); });
}

constexpr const char* readable = "nothing was thrown";

TEST(poison, what_a_failed_post_writes_throws_until_it_is_overwritten) {
  for (const ferry::target t : {a(), ferry::host()}) {
    for (const std::size_t size : {10U, 100'000U}) {
      const ferry::buffer<int> data(t, size);
      ferry::post(t, diverge, data);
      ferry::post(t, increment, data);
      EXPECT_EQ(message_of<std::domain_error>([&] { ferry::call(t, total, data); }), "diverged");
      EXPECT_EQ(outcome_of_reading(data), "diverged");
      ferry::copy(std::vector<int>(size, 2), data);
      ferry::post(t, increment, data);
      EXPECT_EQ(ferry::call(t, total, data), 3 * static_cast<int>(size));
      EXPECT_EQ(outcome_of_reading(data), readable);
    }
  }
}

TEST(poison, spares_what_the_call_only_reads) {
  const ferry::buffer<int> input(a(), 4);
  const ferry::buffer<int> output(a(), 4);
  const auto fail = [](std::span<const int> /*from*/, std::span<int> to) { diverge(to); };
  EXPECT_THROW(ferry::call(a(), fail, input, output), std::domain_error);
  EXPECT_EQ(outcome_of_reading(input), readable);
  EXPECT_EQ(outcome_of_reading(output), "diverged");
}

TEST(poison, spreads_through_calls_and_copies) {
  const ferry::buffer<int> first(a(), 4);
  const ferry::buffer<int> second(a(), 4);
  const ferry::buffer<int> third(b(), 4);
  ferry::async(a(), diverge, first);
  ferry::post(a(), [](std::span<const int> /*from*/, std::span<int> to) { increment(to); }, first, second);
  ferry::copy_async(second, third);
  EXPECT_EQ(message_of<std::domain_error>([&] { ferry::call(b(), total, third); }), "diverged");
}

TEST(poison, is_seen_by_other_processes_and_healed_by_them) {
  const ferry::buffer<int> data(a(), 4);
  EXPECT_THROW(ferry::call(a(), diverge, data), std::domain_error);
  EXPECT_EQ(ferry::call(b(), outcome_of_reading, data), "diverged");
  ferry::call(b(), [](ferry::buffer_slice<int> to) { ferry::copy(std::vector<int>(4, 1), to); }, data);
  EXPECT_EQ(ferry::call(a(), total, data), 4);
}

TEST(poison, a_failed_copy_keeps_the_next_call_from_running_on_old_data) {
  const ferry::buffer<int> data(a(), 4);
  ferry::buffer_slice<int> stale;
  {
    const ferry::buffer<int> gone(b(), 4);
    stale = gone;
  }
  ferry::call(b(), [] {});
  ferry::copy_async(stale, data);
  EXPECT_CONTAINS(message_of([&] { ferry::call(a(), total, data); }), "stale");
}

TEST(poison, covers_exactly_the_elements_that_a_serial_model_says) {
  constexpr std::size_t size = 40;
  const ferry::buffer<int> data(a(), size);
  std::vector<bool> is_poisoned(size);
  std::mt19937 random(16);
  for (int round = 0; round < 300; ++round) {
    const std::size_t first = random() % size;
    const std::size_t count = 1 + random() % std::min<std::size_t>(8, size - first);
    const auto marks = is_poisoned.begin() + static_cast<std::ptrdiff_t>(first);
    const auto marks_end = marks + static_cast<std::ptrdiff_t>(count);
    const auto choice = random() % 6;
    if (choice == 0) {
      EXPECT_THROW(ferry::call(a(), diverge, data.slice(first, count)), std::domain_error);
      std::fill(marks, marks_end, true);
    } else if (choice <= 2) {
      ferry::copy(std::vector<int>(count), data.slice(first, count));
      std::fill(marks, marks_end, false);
    } else {
      const bool must_throw = std::find(marks, marks_end, true) != marks_end;
      ASSERT_EQ(outcome_of_reading(data.slice(first, count)), must_throw ? "diverged" : readable) << round;
    }
  }
}

}  // namespace
}  // namespace poison_test
