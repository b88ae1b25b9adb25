// `local()`, on CPU targets.
#include "support/job.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

namespace local_test {

using namespace support;

class tally {
 public:
  explicit tally(std::size_t count) : counts_(ferry::this_target(), count) {}
  void add(std::size_t index) { ++counts_.local()[index]; }
  [[nodiscard]] ferry::buffer_slice<int> counts() const { return counts_; }

 private:
  ferry::buffer<int> counts_;
};

TEST(local_spans, an_object_keeps_its_data_in_a_buffer) {
  const auto object = ferry::make_remote<tally>(a(), 3U);
  for (const std::size_t index : {2U, 0U, 2U}) ferry::post(object, &tally::add, index);
  std::vector<int> counts(3);
  ferry::copy(ferry::call(object, &tally::counts), counts);
  EXPECT_EQ(counts, (std::vector<int>{1, 0, 2}));
}

TEST(local_spans, a_slice_gives_its_own_elements) {
  const ferry::buffer<int> x(ferry::host(), 5);
  const std::span<int> part = x.slice(1, 3).local();
  EXPECT_EQ(part.data(), x.local().data() + 1);
  EXPECT_EQ(part.size(), 3U);
  EXPECT_TRUE(x.slice(5, 0).local().empty());
  EXPECT_TRUE(ferry::buffer<int>(ferry::host(), 0).local().empty());
  EXPECT_TRUE(ferry::buffer<int>().local().empty());
}

TEST(local_spans, another_target_and_a_stale_slice_are_refused) {
  const ferry::buffer<int> there(a(), 1);
  EXPECT_CONTAINS(message_of([&] { static_cast<void>(there.local()); }), "runs on the buffer's target()");
  const ferry::buffer_slice<int> stale = ferry::buffer<int>(ferry::host(), 1);
  EXPECT_CONTAINS(message_of([&] { static_cast<void>(stale.local()); }), "stale");
}

TEST(local_spans, poisoned_elements_throw_until_they_are_overwritten) {
  const ferry::buffer<int> x(ferry::host(), 2);
  const auto give_up = [](std::span<int> /*x*/) { throw std::range_error("gave up"); };
  EXPECT_THROW(ferry::call(ferry::host(), give_up, x.slice(0, 1)), std::range_error);
  EXPECT_THROW(static_cast<void>(x.local()), std::range_error);
  EXPECT_EQ(x.slice(1, 1).local()[0], 0);
  ferry::copy(std::vector<int>{4}, x.slice(0, 1));
  EXPECT_EQ(x.local()[0], 4);
}

int after_a_call_and_a_copy() {
  const ferry::buffer<int> source(b(), 1);
  const ferry::buffer<int> x(ferry::this_target(), 2);
  const auto fill_slowly = [](std::span<int> to, int value) {
    let_others_run();
    to[0] = value;
  };
  ferry::post(ferry::this_target(), fill_slowly, x.slice(0, 1), 1);
  ferry::post(b(), fill_slowly, source, 20);
  ferry::future<void> copied = ferry::copy_async(source, x.slice(1, 1));
  const std::span<const int> values = x.local();
  const int sum = values[0] + values[1];
  copied.get();
  return sum;
}

TEST(local_spans, it_follows_the_threads_calls_and_copies) {
  EXPECT_EQ(after_a_call_and_a_copy(), 21);
  EXPECT_EQ(ferry::call(a(), after_a_call_and_a_copy), 21);
}

TEST(local_spans, the_memory_outlasts_a_handle_that_is_dropped_elsewhere_during_the_call) {
  std::optional<ferry::buffer<int>> x(std::in_place, a(), 1000);
  const flag started = flag::make();
  const flag dropped = flag::make();
  ferry::future<int> sum = ferry::async(a(), [started, dropped, slice = x->slice(0, 1000)] {
    const std::span<int> values = slice.local();
    std::ranges::fill(values, 1);
    started.raise();
    dropped.await();
    return std::accumulate(values.begin(), values.end(), 0);
  });
  started.await();
  x.reset();
  for (int round = 0; round < 3; ++round) const ferry::buffer<int> in_its_place(a(), 1000);
  dropped.raise();
  EXPECT_EQ(sum.get(), 1000);
}

}  // namespace local_test
