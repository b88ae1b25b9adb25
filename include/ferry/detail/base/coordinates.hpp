#pragma once

#include <array>
#include <concepts>
#include <cstddef>

namespace ferry::detail {

/// Planes, rows and columns of a global array. One of fewer dimensions has a single plane, or a single row too.
inline constexpr std::size_t point_rank = 3;
using point = std::array<std::size_t, point_rank>;

/// One number for each dimension, of any integer types: `i`, `{i, j}` and so on, or a `std::array`.
template <std::size_t Rank>
struct coordinates {
  template <std::integral... Numbers>
    requires(sizeof...(Numbers) == Rank)
  coordinates(Numbers... numbers) noexcept : values{static_cast<std::size_t>(numbers)...} {}

  coordinates(const std::array<std::size_t, Rank>& numbers) noexcept : values(numbers) {}

  /// With `filler` for the dimensions that it lacks.
  [[nodiscard]] point as_point(std::size_t filler) const noexcept {
    point padded{filler, filler, filler};
    for (std::size_t i = 0; i < Rank; ++i) padded[point_rank - Rank + i] = values[i];
    return padded;
  }

  std::array<std::size_t, Rank> values;
};

[[noreturn]] void throw_bad_dimension(std::size_t dimension, std::size_t rank);

}  // namespace ferry::detail
