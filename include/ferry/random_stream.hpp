#pragma once

#include <ferry/detail/device/math.hpp>
#include <ferry/kernel.hpp>
#include <ferry/send_as_bytes.hpp>

#include <concepts>
#include <cstdint>

namespace ferry {
namespace detail {

struct philox_block {
  std::uint32_t words[4];
};

/// Philox4x32-10, from Salmon, Moraes, Dror and Shaw: "Parallel random numbers: as easy as 1, 2, 3" (2011).
constexpr philox_block philox(philox_block counter, std::uint64_t key) noexcept {
  auto low_key = static_cast<std::uint32_t>(key);
  auto high_key = static_cast<std::uint32_t>(key >> 32U);
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t first = std::uint64_t{0xd251'1f53} * counter.words[0];
    const std::uint64_t second = std::uint64_t{0xcd9e'8d57} * counter.words[2];
    counter = {
        {static_cast<std::uint32_t>(second >> 32U) ^ counter.words[1] ^ low_key, static_cast<std::uint32_t>(second),
         static_cast<std::uint32_t>(first >> 32U) ^ counter.words[3] ^ high_key, static_cast<std::uint32_t>(first)}};
    low_key += 0x9e37'79b9;
    high_key += 0xbb67'ae85;
  }
  return counter;
}

}  // namespace detail

/// Random numbers that depend only on a seed and an index, so that each index of a loop can make its own, for nothing.
/// It is Philox4x32-10 with the seed as its key, and the index as the upper half of its counter. But for `normal`, it
/// gives the same bits on every target. It is a standard uniform random bit generator.
class random_stream {
 public:
  using result_type = std::uint32_t;

  /// Any integer types will do.
  template <std::integral Seed, std::integral Index>
  constexpr random_stream(Seed seed, Index index) noexcept
      : seed_(static_cast<std::uint64_t>(seed)), index_(static_cast<std::uint64_t>(index)) {}

  /// The bounds of `operator()`.
  static constexpr result_type min() noexcept { return 0; }
  static constexpr result_type max() noexcept { return ~result_type{0}; }

  /// The next 32 bits.
  constexpr result_type operator()() noexcept {
    if (words_left_ == 0) refill();
    // Shifted rather than indexed, so that a GPU keeps them in registers.
    const result_type next = block_.words[0];
    block_ = {{block_.words[1], block_.words[2], block_.words[3], 0}};
    --words_left_;
    return next;
  }

  /// Skips that many times 32 bits, in constant time.
  constexpr void discard(std::uint64_t count) noexcept {
    for (; count != 0 && words_left_ != 0; --count) (*this)();
    next_block_ += count / 4;
    for (count %= 4; count != 0; --count) (*this)();
  }

  /// In [0, 1), with 53 random bits. It takes 64.
  constexpr double uniform() noexcept {
    const std::uint64_t high = (*this)();
    const std::uint64_t bits = high << 32U | (*this)();
    return static_cast<double>(static_cast<std::int64_t>(bits >> 11U)) * 0x1p-53;
  }

  /// With a mean of 0 and a variance of 1. Each two take two of `uniform`, by the method of Box and Muller.
  FERRY_KERNEL double normal() noexcept {
    has_spare_normal_ = !has_spare_normal_;
    if (!has_spare_normal_) return spare_normal_;
    const double radius = detail::math::sqrt(-2 * detail::math::log(1 - uniform()));
    const double angle = 2 * detail::math::pi * uniform();
    spare_normal_ = radius * detail::math::sin(angle);
    return radius * detail::math::cos(angle);
  }

 private:
  constexpr void refill() noexcept {
    const detail::philox_block counter{{static_cast<std::uint32_t>(next_block_),
                                        static_cast<std::uint32_t>(next_block_ >> 32U),
                                        static_cast<std::uint32_t>(index_), static_cast<std::uint32_t>(index_ >> 32U)}};
    block_ = detail::philox(counter, seed_);
    ++next_block_;
    words_left_ = 4;
  }

  std::uint64_t seed_;
  std::uint64_t index_;
  std::uint64_t next_block_ = 0;
  detail::philox_block block_{};
  double spare_normal_ = 0;
  std::uint32_t words_left_ = 0;
  bool has_spare_normal_ = false;
};

template <>
inline constexpr bool send_as_bytes<random_stream> = true;

}  // namespace ferry
