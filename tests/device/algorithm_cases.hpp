// Seeded inputs for scans and sorts, and what the standard algorithms make of them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>
#include <limits>
#include <numeric>
#include <random>
#include <type_traits>
#include <vector>

namespace support {

enum class spread : std::uint8_t { any_bits, few_values, clustered, constant };

template <class T>
T draw_number(std::mt19937_64& random, spread how) {
  using limits = std::numeric_limits<T>;
  const std::uint64_t bits = random();
  if (how == spread::constant) return T{1};
  if (how == spread::clustered && bits % 64 != 0) return static_cast<T>(bits >> (40 + bits % 24));
  if (how == spread::few_values) {
    const T zero{};
    const T few[] = {zero,
                     static_cast<T>(-zero),
                     T{1},
                     static_cast<T>(-1),
                     limits::lowest(),
                     limits::max(),
                     limits::infinity(),
                     limits::quiet_NaN(),
                     static_cast<T>(-limits::quiet_NaN())};
    return few[bits % std::size(few)];
  }
  if constexpr (std::is_floating_point_v<T>) {
    return std::ldexp(static_cast<T>(static_cast<std::int32_t>(bits)), static_cast<int>(bits >> 57U) - 80);
  } else {
    return static_cast<T>(bits);
  }
}

template <class T>
std::vector<T> draw_numbers(std::size_t count, spread how) {
  std::mt19937_64 random(count);
  std::vector<T> numbers(count);
  for (T& each : numbers) each = draw_number<T>(random, how);
  return numbers;
}

/// `<`, with each NaN beyond the infinity of its sign.
template <class Key>
bool comes_before(const Key& first, const Key& second) {
  if constexpr (std::is_floating_point_v<Key>) {
    const auto end_for = [](Key key) { return std::isnan(key) ? std::copysign(Key{1}, key) : 0; };
    if (end_for(first) != end_for(second)) return end_for(first) < end_for(second);
  }
  return first < second;
}

inline std::vector<std::size_t> stable_order(std::size_t count,
                                             const std::function<bool(std::size_t, std::size_t)>& less) {
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](auto i, auto j) { return i < j ? !less(j, i) : less(i, j); });
  return order;
}

template <class Key>
std::vector<std::size_t> stable_order(const std::vector<Key>& keys) {
  return stable_order(keys.size(), [at = keys.data()](auto i, auto j) { return comes_before(at[i], at[j]); });
}

/// Compares bytes, so that it tells the two zeros apart.
template <class T>
bool is_in_order(const std::vector<T>& sorted, const std::vector<T>& given, const std::vector<std::size_t>& order) {
  constexpr std::size_t size = std::is_same_v<T, long double> ? 10 : sizeof(T);  // The rest may be padding.
  const auto has_bytes_of = [&](const T& found, std::size_t place) {
    return std::memcmp(static_cast<const void*>(&found), static_cast<const void*>(&given[place]), size) == 0;
  };
  return std::equal(sorted.begin(), sorted.end(), order.begin(), order.end(), has_bytes_of);
}

/// Each has its own place in every word.
template <class Value>
std::vector<Value> numbered_values(std::size_t count) {
  std::vector<Value> values(count);
  for (std::size_t i = 0; i < count; ++i) {
    auto* const bytes = reinterpret_cast<unsigned char*>(&values[i]);
    for (std::size_t byte = 0; byte < sizeof(Value); ++byte)
      bytes[byte] = static_cast<unsigned char>(i >> byte % 4 * 8);
  }
  return values;
}

}  // namespace support
