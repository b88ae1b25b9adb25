// What both sides of the benchmarks of atomics and of balance share.
#pragma once

#include <cstddef>
#include <cstdint>

namespace bench {

/// Scatters consecutive indices over a power of two of bins.
constexpr std::size_t bin_of(std::size_t i, std::size_t bins) {
  return (i * std::uint64_t{0x9e37'79b9'7f4a'7c15} >> 40U) & (bins - 1);
}

inline constexpr std::size_t histogram_keys = std::size_t{1} << 20U;

/// A chain of `i` dependent operations.
constexpr double growing_work(std::size_t i, double x) {
  for (std::size_t step = 0; step < i; ++step) x = x * 0.999 + 0.001;
  return x;
}

}  // namespace bench
