#pragma once

#include <array>
#include <concepts>
#include <cstddef>

namespace ferry::detail {

/// A field of a `layout`: made from one value for all dimensions, or from one for each.
template <class T, std::size_t Rank>
struct per_dimension {
  constexpr per_dimension() = default;

  template <std::integral Value>
  constexpr per_dimension(Value for_all) noexcept {
    values.fill(static_cast<T>(for_all));
  }

  template <std::integral... Values>
    requires(sizeof...(Values) == Rank && Rank > 1)
  constexpr per_dimension(Values... for_each) noexcept : values{static_cast<T>(for_each)...} {}

  constexpr T& operator[](std::size_t dimension) { return values.at(dimension); }
  constexpr const T& operator[](std::size_t dimension) const { return values.at(dimension); }

  void serialize(auto& archive) { archive(values); }

  std::array<T, Rank> values{};
};

template <std::size_t Rank>
constexpr per_dimension<std::size_t, Rank> along_first_dimension() {
  per_dimension<std::size_t, Rank> grid = 1;
  grid[0] = 0;
  return grid;
}

}  // namespace ferry::detail
