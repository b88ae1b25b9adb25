// What one index of a graph's loop may touch of an array. The array itself stands for its own element, and `out(a)`
// for the same if the loop only writes it.
#pragma once

#include <ferry/array.hpp>
#include <ferry/range.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

namespace ferry {
namespace detail {

struct periodic_tag {};

[[noreturn]] void throw_negative_width(long long width);

inline std::size_t checked_width(any_integer width) {
  if (width.value < 0) throw_negative_width(width.value);
  return static_cast<std::size_t>(width.value);
}

template <class T, std::size_t Rank, std::size_t Widths>
struct around_footprint {
  array<T, Rank> part;
  std::array<std::size_t, Widths> widths{};
  bool is_periodic = false;
};

template <class T, std::size_t Rank, class Indices>
struct through_footprint {
  array<T, Rank> part;
  Indices indices;
};

template <class T, std::size_t Rank, class Start>
struct between_footprint {
  array<T, Rank> part;
  array<Start> starts;
};

template <class T, std::size_t Rank, class Function>
struct covering_footprint {
  array<T, Rank> part;
  Function function;
};

template <class T, std::size_t Rank>
struct whole_footprint {
  array<T, Rank> part;
};

/// Only the second may be a union itself.
template <class First, class Second>
struct union_footprint {
  First first;
  Second second;
};

template <class Argument>
inline constexpr bool is_union_footprint = false;

template <class First, class Second>
inline constexpr bool is_union_footprint<union_footprint<First, Second>> = true;

template <class Argument>
inline constexpr bool is_for_writing = false;

template <class T, std::size_t Rank, use_mode Mode>
inline constexpr bool is_for_writing<array_use<T, Rank, Mode>> = Mode != use_mode::in;

/// The array of a footprint.
template <class T, std::size_t Rank>
const array<T, Rank>& array_in(const array<T, Rank>& itself) noexcept {
  return itself;  // NOLINT(bugprone-return-const-ref-from-parameter): it is given no temporary.
}

template <class Footprint>
auto array_in(const Footprint& given) noexcept -> decltype(detail::array_in(given.part)) {
  return given.part;
}

template <class First, class Second>
const auto& array_in(const union_footprint<First, Second>& given) noexcept {
  return detail::array_in(given.first);
}

template <class Argument>
concept footprint_argument = requires(const Argument& given) { detail::array_in(given); };

template <class Footprint>
using array_of_footprint = std::remove_cvref_t<decltype(detail::array_in(std::declval<const Footprint&>()))>;

template <class T>
concept index_number = std::integral<T> && !std::same_as<T, bool>;

template <class One, class Other>
concept of_like_arrays = std::same_as<array_of_footprint<One>, array_of_footprint<Other>>;

}  // namespace detail

/// Has `around` wrap at the ends of the array. The kernel does its own modulo.
inline constexpr detail::periodic_tag periodic{};

/// Its own element, and what lies within `width` of it along each dimension of the loop. It writes only its own.
/// Throws `ferry::error` for a negative width.
template <class T, std::size_t Rank, std::integral Width, std::same_as<detail::periodic_tag>... Periodic>
detail::around_footprint<T, Rank, Rank> around(array<T, Rank> part, Width width, Periodic... /*periodic*/) {
  detail::around_footprint<T, Rank, Rank> made{std::move(part), {}, sizeof...(Periodic) != 0};
  made.widths.fill(detail::checked_width(width));
  return made;
}

/// The same with a width for each dimension, as in `around(a, {1, 0})`.
template <class T, std::size_t Rank, std::size_t Widths, std::same_as<detail::periodic_tag>... Periodic>
detail::around_footprint<T, Rank, Widths> around(array<T, Rank> part, const detail::any_integer (&widths)[Widths],
                                                 Periodic... /*periodic*/) {
  static_assert(Widths <= Rank, "ferry: around takes one width, or one for each dimension.");
  detail::around_footprint<T, Rank, Widths> made{std::move(part), {}, sizeof...(Periodic) != 0};
  for (std::size_t d = 0; d < Widths; ++d) made.widths[d] = detail::checked_width(widths[d]);
  return made;
}

/// `a(k, ...)` for each `k` in its part of `indices`, which is an array of integers or a footprint of one.
/// An entry outside `a`, such as -1, names nothing.
template <class T, std::size_t Rank, class Indices>
detail::through_footprint<T, Rank, Indices> through(array<T, Rank> part, Indices indices) noexcept {
  static_assert(
      requires { requires detail::index_number<typename detail::array_of_footprint<Indices>::value_type>; },
      "ferry: through takes its indices from one of the graph's arrays of integers, or a footprint of one.");
  static_assert(!detail::is_union_footprint<Indices>,
                "ferry: through takes no union for its indices. Write union_of(through(a, x), through(a, y)).");
  return {std::move(part), std::move(indices)};
}

/// From `a(starts(i))` up to, but without, `a(starts(i + 1))`, as in a row of a CSR matrix.
template <class T, std::size_t Rank, class Start, std::size_t StartRank>
auto between(array<T, Rank> part, array<Start, StartRank> starts) noexcept {
  static_assert(detail::index_number<Start> && StartRank == 1,
                "ferry: between takes its starts from an array of integers with one dimension.");
  return detail::between_footprint<T, Rank, Start>{std::move(part), std::move(starts)};
}

/// The `range` of `a` that `function` returns for a `range` of the loop's indices. The function crosses as a callable,
/// and may be called at any time until the loop is over.
template <class T, std::size_t Rank, class Function>
detail::covering_footprint<T, Rank, Function> covering(array<T, Rank> part, Function function) {
  return {std::move(part), std::move(function)};
}

/// Any element, to read or to add to.
template <class T, std::size_t Rank>
detail::whole_footprint<T, Rank> whole(array<T, Rank> part) noexcept {
  return {std::move(part)};
}

/// What any of some footprints of one array or slice touches, to read: `union_of(a, through(a, neighbours))`.
template <class First, class Second, class... Rest>
auto union_of(First first, Second second, Rest... rest) {
  static_assert(detail::of_like_arrays<First, Second>, "ferry: union_of takes footprints of one array.");
  static_assert(!detail::is_for_writing<First> && !detail::is_for_writing<Second>,
                "ferry: a union is only read, so it takes no ferry::out or the like. Pass the array itself.");
  if constexpr (sizeof...(Rest) != 0) {
    return ferry::union_of(std::move(first), ferry::union_of(std::move(second), std::move(rest)...));
  } else if constexpr (detail::is_union_footprint<First>) {
    return ferry::union_of(std::move(first.first), std::move(first.second), std::move(second));
  } else {
    return detail::union_footprint<First, Second>{std::move(first), std::move(second)};
  }
}

}  // namespace ferry
