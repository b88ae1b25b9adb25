// `random_stream` and `complex`, with no job.
#include <ferry/complex.hpp>
#include <ferry/random_stream.hpp>

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <complex>
#include <random>
#include <sstream>

namespace number_test {

using words = std::array<std::uint32_t, 4>;

static_assert(std::uniform_random_bit_generator<ferry::random_stream>);

words block_of(std::uint64_t key, std::uint64_t low_counter, std::uint64_t high_counter) {
  ferry::random_stream random(key, high_counter);
  for (int word = 0; word < 4; ++word) random.discard(low_counter);
  return {random(), random(), random(), random()};
}

/// The known answers that the authors of Philox publish with Random123.
TEST(random_stream, gives_the_published_vectors_of_philox) {
  EXPECT_EQ(block_of(0, 0, 0), (words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(block_of(~0ULL, ~0ULL, ~0ULL), (words{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}));
  EXPECT_EQ(block_of(0x299f31d0'a4093822, 0x85a308d3'243f6a88, 0x03707344'13198a2e),
            (words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

/// The C++ standard gives this value for `std::philox4x32`.
TEST(random_stream, steps_and_skips_as_the_standard_engine_does) {
  ferry::random_stream stepped(20111115, 0);
  for (int i = 1; i < 10'000; ++i) stepped();
  EXPECT_EQ(stepped(), 1955073260U);
  ferry::random_stream skipped(20111115, 0);
  skipped();
  skipped.discard(9998);
  EXPECT_EQ(skipped(), 1955073260U);
}

TEST(random_stream, has_the_moments_of_its_distributions) {
  constexpr int count = 40'000;
  std::array<double, 5> means{};
  for (int i = 0; i < count; ++i) {
    ferry::random_stream random(1, i);
    const double uniform = random.uniform();
    const double normal = random.normal();
    ASSERT_TRUE(uniform >= 0 && uniform < 1);
    const std::array terms{uniform, normal, normal * normal, std::pow(normal, 4), normal * random.normal()};
    for (std::size_t k = 0; k < terms.size(); ++k) means[k] += terms[k] / count;
  }
  EXPECT_NEAR(means[0], 0.5, 0.006);
  EXPECT_NEAR(means[1], 0, 0.02);
  EXPECT_NEAR(means[2], 1, 0.03);
  EXPECT_NEAR(means[3], 3, 0.2);
  EXPECT_NEAR(means[4], 0, 0.02);
}

using ours = ferry::complex<double>;
using standard = std::complex<double>;

static_assert(sizeof(ours) == sizeof(standard) && alignof(ours) == alignof(standard));
static_assert(std::is_convertible_v<ferry::complex<float>, ours> &&
              !std::is_convertible_v<ours, ferry::complex<float>>);
static_assert(ours(1, 2) * ours(3, 4) == ours(-5, 10));

template <class Complex>
std::array<standard, 12> results_of(Complex x, Complex y) {
  return {x + y,  x - 2.0, 2.0 - y, x * y,     3.0 * x / y, 1.0 / x,
          exp(x), log(x),  sqrt(x), pow(x, y), conj(-x),    Complex(abs(x), arg(x)) + norm(y)};
}

TEST(complex, computes_as_the_standard_one_does) {
  std::mt19937 random(3);
  std::uniform_real_distribution<double> part(-3, 3);
  for (int round = 0; round < 200; ++round) {
    const standard x(part(random), round % 10 == 0 ? 0 : part(random));
    const standard y(part(random), part(random));
    const auto expected = results_of<standard>(x, y);
    const auto found = results_of<ours>(x, y);
    for (std::size_t i = 0; i < found.size(); ++i) {
      EXPECT_LE(std::abs(found[i] - expected[i]), 1e-13 * std::abs(expected[i])) << i << ": " << x << ' ' << y;
    }
  }
}

TEST(complex, converts_and_prints) {
  const ours z(1.5, -2);
  standard assigned;
  assigned = z;
  EXPECT_EQ(assigned, standard(z));
  EXPECT_TRUE(z == assigned && z + assigned == 2 * z);
  EXPECT_EQ(std::bit_cast<standard>(z), assigned);
  EXPECT_EQ((std::ostringstream() << z).str(), "(1.5,-2)");
}

}  // namespace number_test
