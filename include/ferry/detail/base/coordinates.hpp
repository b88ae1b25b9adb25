#pragma once

#include <ferry/detail/base/box.hpp>

#include <array>
#include <concepts>
#include <cstddef>

namespace ferry::detail {

/// One number for each dimension, of any integer types: `i`, `{i, j}`, `{i, j, k}` or a `std::array`.
template <std::size_t Rank>
struct coordinates {
  template <std::integral... Numbers>
    requires(sizeof...(Numbers) == Rank)
  coordinates(Numbers... numbers) noexcept : values{static_cast<std::size_t>(numbers)...} {}

  coordinates(const std::array<std::size_t, Rank>& numbers) noexcept : values(numbers) {}

  /// With `filler` for the dimensions that it lacks.
  [[nodiscard]] point as_point(std::size_t filler) const noexcept {
    point padded{filler, filler, filler};
    for (std::size_t i = 0; i < Rank; ++i) padded[box_rank - Rank + i] = values[i];
    return padded;
  }

  std::array<std::size_t, Rank> values;
};

[[noreturn]] void throw_bad_dimension(std::size_t dimension, std::size_t rank);

}  // namespace ferry::detail
