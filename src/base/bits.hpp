#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace ferry::detail {

/// Folds `value` into `state`, so that every bit of either affects every bit of the result.
constexpr std::uint64_t mix(std::uint64_t state, std::uint64_t value) noexcept {
  constexpr std::uint64_t odd_constant = 0x9e37'79b9'7f4a'7c15U;
  std::uint64_t bits = (state * odd_constant) ^ (value + 1);
  bits = (bits ^ (bits >> 32U)) * odd_constant;
  return bits ^ (bits >> 29U);
}

constexpr std::uint64_t hash_bytes(std::uint64_t state, std::span<const std::byte> bytes) noexcept {
  for (const std::byte byte : bytes) state = mix(state, static_cast<std::uint64_t>(byte));
  return state;
}

constexpr std::size_t round_up(std::size_t size, std::size_t multiple) noexcept {
  return (size + multiple - 1) / multiple * multiple;
}

/// A rank, or another number known not to be negative, as a subscript.
constexpr std::size_t index(int number) noexcept { return static_cast<std::size_t>(number); }

/// The list must not be empty.
template <class T>
T take_last(std::vector<T>& list) {
  T last = std::move(list.back());
  list.pop_back();
  return last;
}

}  // namespace ferry::detail
