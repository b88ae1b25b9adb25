#include "base/fiber/fiber.hpp"
#include "random_values.hpp"

#include <ferry/detail/message/values.hpp>
#include <ferry/error.hpp>

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <stack>
#include <valarray>

namespace {

using namespace ferry::detail;

/// Exactly as long as the message, so that AddressSanitizer sees a read past its end.
template <class T>
std::vector<std::byte> encode(const T& value) {
  memory_writer out;
  write_value(out, value);
  return {out.view().begin(), out.view().end()};
}

template <class T>
T decode(const std::vector<std::byte>& message) {
  reader in(message);
  T value = read_value<T>(in);
  in.expect_end();
  return value;
}

template <class T>
T round_trip(const T& value) {
  return decode<T>(encode(value));
}

TEST(values, random_ones_come_back_equal) {
  for (unsigned seed = 0; seed < 500; ++seed) {
    const samples::everything value = samples::generator(seed).make();
    ASSERT_TRUE(round_trip(value) == value) << "seed " << seed;
  }
}

TEST(values, a_message_cut_short_anywhere_is_an_error) {
  for (unsigned seed = 0; seed < 5; ++seed) {
    const std::vector<std::byte> whole = encode(samples::generator(seed).make());
    for (auto end = whole.begin(); end != whole.end(); ++end) {
      ASSERT_THROW(decode<samples::everything>({whole.begin(), end}), ferry::error) << "seed " << seed;
    }
  }
}

TEST(values, a_damaged_message_is_an_error_or_another_value) {
  int refused = 0;
  for (unsigned seed = 0; seed < 3000; ++seed) {
    samples::generator random(seed);
    std::vector<std::byte> message = encode(random.make());
    for (int hits = 1 + random.below(3); hits != 0; --hits) {
      const int place = random.below(static_cast<int>(message.size()));
      message[static_cast<std::size_t>(place)] = static_cast<std::byte>(random.below(256));
    }
    try {
      decode<samples::everything>(message);
    } catch (const ferry::error& failure) {
      ASSERT_NE(std::string(failure.what()).find("corrupt"), std::string::npos) << "seed " << seed;
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
}

TEST(values, extra_bytes_are_an_error) { EXPECT_THROW(decode<int>(encode(1L)), ferry::error); }

TEST(values, a_huge_count_is_refused_before_anything_is_allocated) {
  struct nothing {};
  const std::vector<std::byte> message = encode(std::uint64_t{1} << 60U);
  EXPECT_THROW(decode<std::vector<double>>(message), ferry::error);
  EXPECT_THROW(decode<std::vector<nothing>>(message), ferry::error);
  EXPECT_THROW(decode<std::vector<std::tuple<>>>(message), ferry::error);
  EXPECT_THROW((decode<std::vector<std::array<int, 0>>>(message)), ferry::error);
}

TEST(values, containers_of_empty_things_keep_their_size) {
  EXPECT_EQ(round_trip(std::vector<std::monostate>(300)).size(), 300U);
  EXPECT_EQ(round_trip(std::vector<std::tuple<>>(300)).size(), 300U);
  EXPECT_EQ(round_trip(std::vector<std::array<int, 0>>(300)).size(), 300U);
}

struct link_of_chain {
  std::unique_ptr<link_of_chain> next;
};

TEST(values, endless_nesting_is_an_error_rather_than_a_stack_overflow) {
  const auto decode_chain = [](void* /*unused*/) noexcept {
    EXPECT_THROW(decode<link_of_chain>(std::vector<std::byte>(1'000'000, std::byte{1})), ferry::error);
  };
  fiber::create(std::size_t{512} << 10U)->start(this_thread_context(), decode_chain, nullptr);
}

TEST(values, long_double_keeps_its_precision_and_its_special_values) {
  using limits = std::numeric_limits<long double>;
  for (const long double value : {1 + limits::epsilon(), limits::max(), limits::denorm_min(), -limits::infinity()}) {
    EXPECT_EQ(round_trip(value), value);
  }
  EXPECT_TRUE(std::isnan(round_trip(limits::quiet_NaN())));
  EXPECT_TRUE(std::signbit(round_trip(-0.0L)));
}

struct tag {};
struct unusual : tag {
  std::unique_ptr<int> owned;
  int grid[2][2];
  std::vector<int> preset{1, 2, 3};
};

struct packed_flags {
  const int id;
  unsigned low : 3;
  unsigned high : 9;
};

struct needs_a_name {
  explicit needs_a_name(int start = 0) : value(start) {}
  void serialize(auto& archive) { archive(value); }
  int value;
};

struct with_explicit_member {
  int before;
  needs_a_name named{7};
  int after;
};

TEST(values, plain_structs_need_no_help) {
  const unusual first = round_trip(unusual{{}, std::make_unique<int>(5), {{1, 2}, {3, 4}}, {}});
  EXPECT_EQ(*first.owned, 5);
  EXPECT_EQ(first.grid[1][0], 3);
  EXPECT_TRUE(first.preset.empty());

  const packed_flags second = round_trip(packed_flags{4, 5, 300});
  EXPECT_EQ(std::tuple(second.id, +second.low, +second.high), std::tuple(4, 5, 300));

  const with_explicit_member third = round_trip(with_explicit_member{1, needs_a_name(2), 3});
  EXPECT_EQ(std::tuple(third.before, third.named.value, third.after), std::tuple(1, 2, 3));
}

struct base {
  int inherited = 0;
};
struct derived : base {
  std::string own;
};
void serialize(auto& archive, derived& value) { archive(value.inherited, value.own); }

TEST(values, a_free_serialize_serves_a_struct_with_a_base) {
  const derived back = round_trip(derived{{3}, "own"});
  EXPECT_EQ(back.inherited, 3);
  EXPECT_EQ(back.own, "own");
}

union either {
  int whole;
  float real;
};

}  // namespace

template <>
inline constexpr bool ferry::send_as_bytes<either> = true;

namespace {

TEST(values, the_trait_lets_a_refused_type_cross) { EXPECT_EQ(round_trip(std::vector<either>{{9}})[0].whole, 9); }

TEST(values, adaptors_and_valarray_keep_their_order) {
  std::priority_queue<int> heap;
  for (const int value : {2, 9, 4}) heap.push(value);
  EXPECT_EQ(round_trip(heap).top(), 9);
  EXPECT_EQ(round_trip(std::stack<int>({1, 2})).top(), 2);
  EXPECT_EQ(round_trip(std::valarray<double>{1, 2, 3})[2], 3);
}

int twice(int x) { return 2 * x; }

TEST(values, a_damaged_function_pointer_is_never_handed_out) {
  const std::vector<std::byte> whole = encode(&twice);
  EXPECT_EQ(decode<int (*)(int)>(whole), &twice);
  EXPECT_THROW(decode<long (*)(long)>(whole), ferry::error);
  for (std::size_t place = 0; place < whole.size(); ++place) {
    std::vector<std::byte> damaged = whole;
    damaged[place] ^= std::byte{0x10};
    try {
      EXPECT_EQ(decode<int (*)(int)>(damaged), &twice);  // Its name is only for messages.
    } catch (const ferry::error&) {
      continue;
    }
  }
}

}  // namespace
