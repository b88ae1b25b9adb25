#include "support/job.hpp"

#include <numeric>

namespace global_order_test {
namespace {

using namespace support;
using numbers = std::vector<long>;

void add_slowly(ferry::global_span<long> values, long amount) {
  std::this_thread::sleep_for(30ms);
  for (long& each : values.local()) each += amount;
}

long sum_slowly(ferry::global_span<const long> values) {
  std::this_thread::sleep_for(30ms);
  return std::accumulate(values.local().begin(), values.local().end(), 0L);
}

void add_everywhere(ferry::global_span<long> values, long amount) {
  for (const ferry::target t : ferry::targets()) ferry::post(t, add_slowly, values, amount);
}

numbers read_all(ferry::global_span<const long> values) {
  numbers local(values.size());
  ferry::copy(values, local);
  return local;
}

TEST(global_arrays, a_copy_follows_the_calls_that_write_its_source) {
  const ferry::global_array<long> values(ferry::targets(), 9);
  const ferry::global_array<long> other({b()}, 9);
  add_everywhere(values, 1);
  EXPECT_EQ(read_all(values), numbers(9, 1));
  add_everywhere(values, 1);
  ferry::copy_async(values, other);
  add_everywhere(values, 1);
  EXPECT_EQ(read_all(other), numbers(9, 2));
  EXPECT_EQ(read_all(values), numbers(9, 3));
}

TEST(global_arrays, a_copy_into_one_follows_its_readers_and_precedes_later_calls) {
  const ferry::global_array<long> values(ferry::targets(), 9);
  const numbers ones(9, 1);
  ferry::future<long> before = ferry::async(a(), sum_slowly, values);
  ferry::future<void> copied = ferry::copy_async(ones, values);
  const auto first = [](ferry::global_span<const long> all) { return all.get(0); };
  EXPECT_EQ(ferry::call(b(), first, values), 1);
  EXPECT_EQ(ferry::reduce(ferry::targets(), std::plus<>{}, sum_slowly, values), 9);
  EXPECT_EQ(before.get(), 0);
}

TEST(global_arrays, a_copy_waits_for_no_reader_and_no_writer_of_another_part) {
  const ferry::global_array<long> values(ferry::targets(), 9);
  busy_target busy(a());
  ferry::post(a(), sum_slowly, values);
  ferry::post(a(), add_slowly, values.slice(0, 3), 1);
  EXPECT_EQ(read_all(values.slice(3, 6)), numbers(6, 0));
}

TEST(global_arrays, a_member_of_a_broadcast_copies_without_waiting_for_the_others) {
  const ferry::global_array<long> arrived(ferry::targets(), 1);
  const auto meet = [](ferry::global_span<long> count) {
    read_all(count);
    count.fetch_add(0, 1);
    while (count.fetch_add(0, 0) != 3) std::this_thread::sleep_for(1ms);
  };
  ferry::broadcast(ferry::targets(), meet, arrived);
  EXPECT_EQ(arrived.get(0), 3);
}

TEST(global_arrays, a_copy_follows_the_tasks_that_write_its_source) {
  const ferry::global_array<long> values({a()}, 9);
  ferry::graph graph({a()});
  graph.submit(add_slowly, ferry::global_span<long>(values), 1);
  EXPECT_EQ(read_all(values), numbers(9, 1));
}

TEST(global_arrays, a_copy_throws_the_uncollected_error_of_a_call_that_was_to_write_its_source) {
  const ferry::global_array<long> values(ferry::targets(), 9);
  const auto diverge = [](ferry::global_span<long> /*all*/) { throw std::domain_error("diverged"); };
  for (const ferry::target t : ferry::targets()) ferry::post(t, diverge, values.slice(0, 5));
  EXPECT_EQ(read_all(values.slice(5, 4)), numbers(4, 0));
  EXPECT_THROW(read_all(values), std::domain_error);
  numbers local(9);
  ferry::async(a(), diverge, values);
  EXPECT_THROW(ferry::copy_async(values, local).get(), std::domain_error);
  EXPECT_THROW(ferry::call(a(), diverge, values), std::domain_error);
  EXPECT_EQ(read_all(values), numbers(9, 0));
}

TEST(global_arrays, a_save_follows_the_calls_that_write_the_array) {
  const std::string path = testing::TempDir() + "ferry-order-" + std::to_string(getpid()) + ".npy";
  const ferry::global_array<long> values(ferry::targets(), 9);
  add_everywhere(values, 1);
  ferry::save(path, values);
  EXPECT_EQ(read_all(ferry::load<long>(path, ferry::targets())), numbers(9, 1));
  add_everywhere(values, 1);
  ferry::save_async(path, values).get();
  EXPECT_EQ(read_all(ferry::load<long>(path, ferry::targets())), numbers(9, 2));
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace global_order_test
