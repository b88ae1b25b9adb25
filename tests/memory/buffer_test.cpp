#include "support/job.hpp"

#include <algorithm>
#include <deque>
#include <numeric>
#include <random>
#include <set>

namespace {

using namespace support;

using longs = std::vector<long>;
using slice = ferry::buffer_slice<long>;

void fill(std::span<long> x, long value) { std::fill(x.begin(), x.end(), value); }
long sum(std::span<const long> x) { return std::accumulate(x.begin(), x.end(), 0L); }

void fill_after_waiting(std::span<long> x, long value) {
  let_others_run();
  fill(x, value);
}

longs counting(std::size_t size) {
  longs made(size);
  std::iota(made.begin(), made.end(), 1);
  return made;
}

longs content(slice from) {
  longs found(from.size());
  ferry::copy(from, found);
  return found;
}

/// One for each way that bytes move: in a message, by the caller or the worker, and by the source's owner.
constexpr std::array<std::size_t, 6> sizes{0, 1, 3072, 3073, 100'000, 700'000};

TEST(buffers, start_zeroed_even_in_reused_memory) {
  for (const std::size_t size : sizes) {
    for (int round = 0; round < 3; ++round) {
      const ferry::buffer<long> data(a(), size);
      EXPECT_EQ(data.size(), size);
      EXPECT_EQ(data.target(), a());
      EXPECT_EQ(content(data), longs(size));
      ferry::call(a(), fill, data, -1);
    }
  }
}

/// Each round takes the memory of the last, until a pause lets that go back to its owner.
void check_that_slices_stay_stale(ferry::target where) {
  std::vector<slice> dropped;
  for (int round = 0; round < 8; ++round) {
    if (round == 4) ferry::call(b(), [] { std::this_thread::sleep_for(500ms); });
    const ferry::buffer<long> data(where, round % 2 == 0 ? 2000 : 1900);
    if (content(data) != longs(data.size())) throw std::logic_error("a buffer is not zeroed");
    ferry::copy(counting(data.size()), data);
    for (const slice& stale : dropped) {
      if (message_of([&] { content(stale); }).find("stale") == std::string::npos) throw std::logic_error("not stale");
    }
    dropped.push_back(data);
  }
}

TEST(buffers, slices_stay_stale_when_their_memory_is_reused) {
  ferry::future<void> on_own_target = ferry::async(c(), check_that_slices_stay_stale, c());
  EXPECT_NO_THROW(check_that_slices_stay_stale(a()));
  EXPECT_NO_THROW(on_own_target.get());
}

TEST(buffers, one_that_follows_a_poisoned_one_is_good) {
  const auto give_up = [](std::span<long> /*x*/) { throw std::range_error("gave up"); };
  EXPECT_THROW(ferry::call(a(), give_up, ferry::buffer<long>(a(), 77)), std::range_error);
  EXPECT_EQ(content(ferry::buffer<long>(a(), 77)), longs(77));
}

TEST(buffers, fill_span_parameters_with_no_copy) {
  const ferry::buffer<long> data(a(), 10);
  const auto distance = [](std::span<const long> whole, std::span<long, 2> part) { return part.data() - whole.data(); };
  EXPECT_EQ(ferry::call(a(), distance, data, data.slice(3, 5).slice(1, 2)), 4);
  EXPECT_EQ(ferry::call(a(), [](auto x) { return x[9] = 7; }, data), 7);
  EXPECT_EQ(content(data.slice(9, 1)), longs{7});
  EXPECT_THROW(ferry::call(a(), distance, data, data), ferry::error);
}

TEST(buffers, hold_structs_at_their_alignment) {
  struct alignas(256) cell {
    float value;
    bool used;
  };
  const ferry::buffer<char> first(a(), 3);
  const ferry::buffer<cell> cells(a(), 3);
  EXPECT_EQ(
      ferry::call(a(), [](std::span<cell> x) { return reinterpret_cast<std::uintptr_t>(x.data()) % 256; }, cells), 0U);
}

TEST(buffers, large_ones_start_at_different_pages_of_a_mebibyte) {
  constexpr std::size_t count = 262'144;
  const auto start_of = [](std::span<const long> x) {
    return reinterpret_cast<std::uintptr_t>(x.data()) % (1U << 20U);
  };
  std::vector<ferry::buffer<long>> buffers;
  std::set<std::uintptr_t> starts;
  for (int i = 0; i < 8; ++i) {
    const std::uintptr_t start = ferry::call(a(), start_of, buffers.emplace_back(a(), count));
    EXPECT_EQ(start % 4096, 0U);
    EXPECT_TRUE(starts.insert(start).second);
    ferry::copy(counting(count), buffers.back());
    EXPECT_EQ(ferry::call(a(), sum, buffers.back()), count * (count + 1) / 2);
  }
}

TEST(buffers, misuse_is_an_error) {
  const ferry::buffer<long> data(a(), 10);
  EXPECT_CONTAINS(message_of([&] { static_cast<void>(data.slice(8, 3)); }), "out of range");
  EXPECT_THROW(static_cast<void>(data.slice(2, SIZE_MAX)), ferry::error);
  EXPECT_CONTAINS(message_of([&] { ferry::copy(counting(9), data); }), "has 9 elements and the destination 10");
  EXPECT_CONTAINS(message_of([&] { ferry::call(b(), fill, data, 0); }), "cannot fill a span in a call on target");
  EXPECT_CONTAINS(message_of([] { ferry::call(a(), fill, ferry::buffer<long>(), 0); }), "default-constructed");
  EXPECT_CONTAINS(message_of([] { ferry::buffer<char>(a(), std::size_t{1} << 50U); }), "cannot allocate");
  EXPECT_CONTAINS(message_of([] { ferry::buffer<char>(a(), SIZE_MAX); }), "cannot allocate");
  EXPECT_CONTAINS(message_of([] { ferry::buffer<long>(a(), SIZE_MAX / 4); }), "cannot allocate");
}

TEST(buffers, many_small_ones_stay_apart) {
  std::vector<ferry::buffer<long>> all;
  for (long i = 0; i < 1500; ++i) ferry::post(a(), fill, all.emplace_back(a(), 1 + i % 40), i);
  for (long i = 0; i < 1500; ++i) ASSERT_EQ(ferry::call(a(), sum, all[static_cast<std::size_t>(i)]), i * (1 + i % 40));
}

TEST(buffers, outlive_the_calls_and_copies_in_flight) {
  busy_target busy(a());
  const ferry::buffer<long> kept(b(), 100'000);
  ferry::future<long> total;
  ferry::future<longs> seen_by_neighbour;
  ferry::future<void> copied;
  {
    const ferry::buffer<long> own(a(), 100'000);
    const ferry::buffer<long> neighbours(b(), 2);
    ferry::post(a(), fill, own, 2);
    total = ferry::async(a(), sum, own);
    copied = ferry::copy_async(own, kept);
    seen_by_neighbour = ferry::async(a(), content, neighbours);
  }
  busy.release();
  EXPECT_EQ(total.get(), 200'000);
  EXPECT_EQ(seen_by_neighbour.get(), longs(2));
  copied.get();
  EXPECT_EQ(content(kept), longs(100'000, 2));
}

TEST(buffers, a_stale_slice_throws_wherever_it_is_used) {
  for (const std::size_t size : {4U, 700'000U}) {
    const slice stale = ferry::buffer<long>(a(), size);
    const ferry::buffer<long> successor(a(), size);
    EXPECT_CONTAINS(message_of([&] { content(stale); }), "stale");
    EXPECT_CONTAINS(message_of([&] { ferry::copy(counting(size), stale); }), "stale");
    EXPECT_CONTAINS(message_of([&] { ferry::copy(successor, stale); }), "stale");
    EXPECT_CONTAINS(message_of([&] { ferry::call(a(), fill, stale, 1); }), "stale");
    EXPECT_CONTAINS(message_of([&] { ferry::call(b(), content, stale); }), "stale");
    EXPECT_EQ(ferry::call(a(), sum, successor), 0);
  }
}

TEST(copies, go_between_any_two_places) {
  for (const std::size_t size : sizes) {
    const longs original = counting(size);
    const ferry::buffer<long> on_a(a(), size);
    const ferry::buffer<long> also_on_a(a(), size + 2);
    const ferry::buffer<long> on_b(b(), size);
    const ferry::buffer<long> on_host(ferry::host(), size);
    longs back(size);
    ferry::copy(original, on_a);
    ferry::copy(on_a, also_on_a.slice(1, size));
    ferry::copy_async(also_on_a.slice(1, size), on_b);
    ferry::copy_async(on_b, on_host);
    ferry::copy_async(on_host, back).get();
    EXPECT_TRUE(back == original) << size;
    EXPECT_EQ(ferry::call(a(), sum, also_on_a), sum(original));
  }
}

TEST(copies, a_target_copies_to_its_neighbour) {
  const ferry::buffer<long> own(a(), 50'000);
  const ferry::buffer<long> neighbours(b(), 50'000);
  ferry::post(a(), fill, own, 3);
  ferry::call(a(), [](std::span<const long> from, slice to) { ferry::copy(from, to); }, own, neighbours);
  EXPECT_EQ(ferry::call(b(), sum, neighbours), 150'000);
}

TEST(copies, overlapping_slices_of_one_buffer_copy_as_memmove_does) {
  const ferry::buffer<long> data(a(), 5);
  ferry::copy(counting(5), data);
  ferry::copy(data.slice(0, 4), data.slice(1, 4));
  EXPECT_EQ(content(data), (longs{1, 1, 2, 3, 4}));
}

TEST(copies, proceed_while_the_targets_compute) {
  const busy_target busy_a(a());
  const busy_target busy_b(b());
  for (const std::size_t size : sizes) {
    const ferry::buffer<long> on_a(a(), 2 * size);
    const ferry::buffer<long> on_b(b(), size);
    ferry::post(a(), fill, on_a.slice(size, size), 1);
    ferry::copy(counting(size), on_a.slice(0, size));
    ferry::post(a(), sum, on_a.slice(0, size));
    ferry::copy(on_a.slice(0, size), on_b);
    EXPECT_TRUE(content(on_b) == counting(size)) << size;
  }
}

TEST(copies, proceed_while_the_caller_computes) {
  const flag arrived = flag::make();
  const ferry::buffer<long> on_a(a(), 700'000);
  const ferry::buffer<long> on_b(b(), 700'000);
  ferry::post(a(), fill_after_waiting, on_a, 1);
  ferry::copy_async(on_a, on_b);
  ferry::post(b(), [arrived](std::span<const long> x) { sum(x) == 700'000 ? arrived.raise() : void(); }, on_b);
  EXPECT_NO_THROW(arrived.await());
}

TEST(copies, dropping_the_future_waits_if_a_side_is_local) {
  const ferry::buffer<long> data(a(), 100'000);
  longs back(data.size());
  ferry::post(a(), fill_after_waiting, data, 4);
  ferry::copy_async(data, back);
  EXPECT_EQ(sum(back), 400'000);
  ferry::post(a(), fill_after_waiting, data, 5);
  ferry::when_all(ferry::copy_async(data, back).then([] {}));
  EXPECT_EQ(sum(back), 500'000);
}

TEST(order, a_call_follows_an_earlier_one_that_is_waiting_and_later_calls_follow_it) {
  const ferry::buffer<long> data(a(), 10);
  static bool reader_started;
  ferry::post(a(), [] { reader_started = false; });
  ferry::post(a(), fill_after_waiting, data, 1);
  auto total = ferry::async(a(), [](std::span<const long> x) { return reader_started = true, sum(x); }, data);
  EXPECT_TRUE(ferry::call(a(), [] { return reader_started; }));
  EXPECT_EQ(total.get(), 10);
}

TEST(order, a_call_back_may_use_the_buffer_of_the_call_that_waits_for_it) {
  const ferry::buffer<long> data(a(), 10);
  const auto ask_host = [](std::span<long> x, slice same) {
    fill(x, 2);
    return ferry::call(ferry::host(), [same] { return ferry::call(a(), sum, same) + content(same)[0]; });
  };
  EXPECT_EQ(ferry::call(a(), ask_host, data, data), 22);
}

TEST(order, a_continuation_keeps_the_order_of_the_thread_that_attached_it) {
  const ferry::buffer<long> data(a(), 3);
  ferry::post(a(), fill_after_waiting, data, 6);
  EXPECT_EQ(ferry::async(b(), [] {}).then([&] { return content(data); }).get(), longs(3, 6));
}

void scramble(std::span<long> x, long salt, bool waits) {
  if (waits) ferry::call(ferry::host(), [] {});
  for (long& each : x) each = (each * 3 + salt) % 1'000'003;
}

/// Applies random calls and copies to buffers and, serially, to a model of them.
class random_program {
 public:
  random_program(unsigned seed, std::size_t size) : random_(seed), size_(size) {
    for (const ferry::target where : {a(), a(), b()}) {
      buffers_.emplace_back(where, size);
      models_.emplace_back(size);
    }
  }

  void step() {
    const std::size_t count = below(size_ + 1);
    const auto [part, model] = pick(count);
    const auto [other_part, other_model] = pick(count);
    const std::size_t choice = below(5);
    if (choice == 0) {
      const auto salt = static_cast<long>(below(1000));
      ferry::post(part.target(), scramble, part, salt, below(2) == 0);
      scramble(model, salt, false);
    } else if (choice == 1) {
      checks_.push_back(
          ferry::async(part.target(), sum, part).then([expected = sum(model)](long x) { EXPECT_EQ(x, expected); }));
    } else if (choice == 2) {
      ferry::copy_async(part, other_part);
      const longs moved(model.begin(), model.end());
      std::copy(moved.begin(), moved.end(), other_model.begin());
    } else if (choice == 3) {
      const longs& source = locals_.emplace_back(counting(count));
      checks_.push_back(ferry::copy_async(source, part));
      std::copy(source.begin(), source.end(), model.begin());
    } else {
      longs& seen = locals_.emplace_back(count);
      const auto compare = [&seen, expected = longs(model.begin(), model.end())] { EXPECT_TRUE(seen == expected); };
      checks_.push_back(ferry::copy_async(part, seen).then(compare));
    }
  }

  void finish() {
    for (std::size_t i = 0; i < buffers_.size(); ++i) EXPECT_TRUE(content(buffers_[i]) == models_[i]);
    ferry::when_all(checks_).get();
  }

 private:
  std::size_t below(std::size_t bound) { return random_() % bound; }

  std::pair<slice, std::span<long>> pick(std::size_t count) {
    const std::size_t which = below(buffers_.size());
    const std::size_t offset = below(size_ - count + 1);
    return {buffers_[which].slice(offset, count), std::span(models_[which]).subspan(offset, count)};
  }

  std::mt19937 random_;
  std::size_t size_;
  std::vector<ferry::buffer<long>> buffers_;
  std::vector<longs> models_;
  std::deque<longs> locals_;
  std::vector<ferry::future<void>> checks_;
};

TEST(order, random_programs_equal_their_serial_run) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    random_program program(seed, seed % 2 == 0 ? 16 : 12'000);
    for (int i = 0; i < 100; ++i) program.step();
    program.finish();
  }
}

}  // namespace
