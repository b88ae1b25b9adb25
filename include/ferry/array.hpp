// The data of a graph, and how a task says what it does with it.
#pragma once

#include <ferry/detail/base/coordinates.hpp>
#include <ferry/detail/message/values.hpp>
#include <ferry/detail/task/array_handle.hpp>
#include <ferry/range.hpp>

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

namespace ferry {
namespace detail {
struct array_access;
}

/// Elements in 1 to 6 dimensions, made by `graph::array`, or a slice of those. They have no fixed home, and only tasks
/// and the graph's `read` and `write` touch them.
///
/// Copies and slices are handles to the same elements, which are freed after the last handle and the last task that
/// uses them, or with the graph.
template <class T, std::size_t Rank = 1>
class array {
  static_assert(Rank >= 1 && Rank <= detail::box::max_rank,
                "ferry: an array has 1 to 6 dimensions. Put the rest in its element type.");
  static_assert(detail::layout_of<T>().address_free && !std::is_const_v<T>,
                "ferry: an array's elements are copied as bytes, so they must be non-const, trivially copyable and "
                "hold no address. Use a plain struct of numbers, or specialise ferry::send_as_bytes.");
  static_assert(alignof(T) <= 128, "ferry: an array's elements can be aligned to at most 128 bytes.");

 public:
  using value_type = T;

  /// Empty, and of no graph.
  array() = default;

  /// The number of dimensions.
  static constexpr std::size_t rank() noexcept { return Rank; }

  /// The number of elements along one. Throws `ferry::error` unless it is below `rank()`.
  [[nodiscard]] std::size_t extent(std::size_t dimension) const {
    if (dimension >= Rank) detail::throw_bad_dimension(dimension, Rank);
    return axes_[dimension].size();
  }

  /// The number of elements.
  [[nodiscard]] std::size_t size() const noexcept {
    std::size_t product = 1;
    for (const detail::index_interval& axis : axes_) product *= axis.size();
    return product;
  }

  /// `slice(offset, count)`, `slice({row, column}, {rows, columns})`, and likewise in more dimensions.
  /// Throws `ferry::error` unless it lies within this one.
  [[nodiscard]] array slice(detail::coordinates<Rank> offsets, detail::coordinates<Rank> counts) const {
    intervals inner{};
    for (std::size_t d = 0; d < Rank; ++d) {
      const std::size_t offset = offsets.values[d];
      const std::size_t count = counts.values[d];
      if (offset > axes_[d].size() || count > axes_[d].size() - offset)
        detail::throw_bad_array_slice(part(), offsets.values, counts.values);
      inner[d] = {axes_[d].begin + offset, axes_[d].begin + offset + count};
    }
    return array(state_, inner);
  }

  /// The elements at the indices of a `range`, which count from the start of this one.
  /// Throws `ferry::error` unless they lie within it.
  template <std::size_t RangeRank>
  [[nodiscard]] array slice(const range<RangeRank>& indices) const {
    static_assert(RangeRank == Rank, "ferry: the array and the range differ in their number of dimensions.");
    intervals wanted{};
    intervals inner{};
    bool fits = true;
    for (std::size_t d = 0; d < Rank; ++d) {
      wanted[d] = {indices.begin(d), indices.end(d)};
      inner[d] = {axes_[d].begin + indices.begin(d), axes_[d].begin + indices.end(d)};
      fits = fits && indices.end(d) <= axes_[d].size();
    }
    if (!fits) detail::throw_bad_array_range(part(), wanted);
    return array(state_, inner);
  }

 private:
  friend struct detail::array_access;
  using intervals = std::array<detail::index_interval, Rank>;

  array(detail::shared_handle state, const intervals& axes) noexcept : state_(std::move(state)), axes_(axes) {}

  [[nodiscard]] detail::array_part part() const noexcept { return {state_.get(), axes_}; }

  detail::shared_handle state_;
  intervals axes_{};
};

namespace detail {

struct array_access {
  template <class T, std::size_t Rank>
  static array_part part_of(const array<T, Rank>& whole) noexcept {
    return whole.part();
  }

  template <class T, std::size_t Rank>
  static array<T, Rank> make(shared_handle state, const std::array<std::size_t, Rank>& extents) noexcept {
    std::array<index_interval, Rank> axes{};
    for (std::size_t d = 0; d < Rank; ++d) axes[d] = {0, extents[d]};
    return array<T, Rank>(std::move(state), axes);
  }
};

enum class use_mode : unsigned char { in, out, inout, reduction };

template <class T, std::size_t Rank, use_mode Mode>
struct array_use {
  using element = T;
  static constexpr std::size_t rank = Rank;
  static constexpr use_mode mode = Mode;

  array<T, Rank> part;
};

template <class T, std::size_t Rank, class Operator>
struct reduction_use : array_use<T, Rank, use_mode::reduction> {
  T identity;
  Operator operation;
};

template <class T, std::size_t Rank>
struct codec<array<T, Rank>, form::opaque> {
  static_assert(never<T>,
                "ferry: an array stays with its graph. Give it to a task as ferry::in(a), ferry::out(a) or "
                "ferry::inout(a), and take a std::span or a ferry::tile.");

  static void write(writer& out, const array<T, Rank>& value);
  static array<T, Rank> read(reader& in);
};

}  // namespace detail

// Each of these fills a task's `std::span` or `ferry::tile` parameter. A span takes only a slice with no gaps.

/// The task reads it.
template <class T, std::size_t Rank>
detail::array_use<T, Rank, detail::use_mode::in> in(array<T, Rank> part) noexcept {
  return {std::move(part)};
}

/// The task writes all of it, and finds it indeterminate.
template <class T, std::size_t Rank>
detail::array_use<T, Rank, detail::use_mode::out> out(array<T, Rank> part) noexcept {
  return {std::move(part)};
}

/// The task reads and writes it.
template <class T, std::size_t Rank>
detail::array_use<T, Rank, detail::use_mode::inout> inout(array<T, Rank> part) noexcept {
  return {std::move(part)};
}

/// The task contributes to it. It gets elements of its own, all `identity`, and so runs beside other contributors.
/// Afterwards each element of `part` becomes `operation(element, contribution)`, in the order of submission.
template <class T, std::size_t Rank, class Operator>
detail::reduction_use<T, Rank, Operator> reduction(array<T, Rank> part, const std::type_identity_t<T>& identity,
                                                   Operator operation) {
  return {{std::move(part)}, identity, std::move(operation)};
}

}  // namespace ferry
