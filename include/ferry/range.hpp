// The indices of a loop nest.
#pragma once

#include <ferry/send_as_bytes.hpp>

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

namespace ferry {
namespace detail {

inline constexpr std::size_t max_loop_rank = 6;
inline constexpr std::size_t max_loop_size = ~std::size_t{0} / 2;

[[noreturn]] void throw_negative_extent(long long extent);
[[noreturn]] void throw_oversized_shape();
[[noreturn]] void throw_bad_range(long long begin, long long end, std::size_t dimension, std::size_t rank);

/// Stands for a number of any integer type, so that braces can mix them.
struct any_integer {
  template <std::integral Number>
  any_integer(Number number) : value(static_cast<long long>(number)) {
    if (std::is_unsigned_v<Number> && value < 0) throw_oversized_shape();
  }

  long long value;
};

}  // namespace detail

/// The extents of a loop nest, outermost first: the last index is the one that should be contiguous in memory.
/// Throws `ferry::error` for a negative extent, or a product of 2^63 or more.
template <std::size_t Rank>
class shape {
  static_assert(Rank >= 1 && Rank <= detail::max_loop_rank,
                "ferry: a shape has 1 to 6 dimensions. Loop over the rest in the kernel.");

 public:
  /// One extent for each dimension, of any integer types.
  template <std::integral... Extents>
    requires(sizeof...(Extents) == Rank)
  shape(Extents... extents) : extents_{checked(extents)...} {
    for (const std::size_t extent : extents_) {
      if (__builtin_mul_overflow(size_, extent, &size_) || size_ > detail::max_loop_size) {
        detail::throw_oversized_shape();
      }
    }
  }

  /// The number of dimensions.
  static constexpr std::size_t rank() noexcept { return Rank; }

  /// The number of indices along one. As a kernel can call these, they do not check their argument.
  [[nodiscard]] constexpr std::size_t extent(std::size_t dimension) const noexcept { return extents_[dimension]; }

  /// As for a range: 0, and the extent.
  [[nodiscard]] constexpr std::size_t begin(std::size_t /*dimension*/) const noexcept { return 0; }
  [[nodiscard]] constexpr std::size_t end(std::size_t dimension) const noexcept { return extents_[dimension]; }

  /// The product of the extents.
  [[nodiscard]] constexpr std::size_t size() const noexcept { return size_; }

  bool operator==(const shape&) const = default;

 private:
  static std::size_t checked(detail::any_integer extent) {
    if (extent.value < 0) detail::throw_negative_extent(extent.value);
    return static_cast<std::size_t>(extent.value);
  }

  std::size_t extents_[Rank];
  std::size_t size_ = 1;
};

template <class... Extents>
shape(Extents...) -> shape<sizeof...(Extents)>;

/// Along each dimension, the indices from `begin` up to, but without, `end`. It serves wherever a loop takes a shape.
/// Throws `ferry::error` if it begins below 0, ends before it begins, or has 2^63 indices or more.
template <std::size_t Rank>
class range {
 public:
  /// `range(1, n)`, of any integer types.
  explicit range(detail::any_integer begin, detail::any_integer end)
    requires(Rank == 1)
      : range(&begin, &end, std::make_index_sequence<Rank>()) {}

  /// `range<2>({1, 1}, {n, m})`
  template <std::size_t Begins, std::size_t Ends>
  range(const detail::any_integer (&begin)[Begins], const detail::any_integer (&end)[Ends])
      : range(begin, end, std::make_index_sequence<Rank>()) {
    static_assert(Begins == Rank && Ends == Rank, "ferry: a range takes one begin and one end for each dimension.");
  }

  /// All the indices of a shape.
  range(const shape<Rank>& whole) noexcept : extents_(whole) {}

  /// The number of dimensions.
  static constexpr std::size_t rank() noexcept { return Rank; }

  /// As a kernel can call these, they do not check their argument.
  [[nodiscard]] constexpr std::size_t begin(std::size_t dimension) const noexcept { return begins_[dimension]; }
  [[nodiscard]] constexpr std::size_t extent(std::size_t dimension) const noexcept {
    return extents_.extent(dimension);
  }
  [[nodiscard]] constexpr std::size_t end(std::size_t dimension) const noexcept {
    return begin(dimension) + extent(dimension);
  }

  /// The product of the extents.
  [[nodiscard]] constexpr std::size_t size() const noexcept { return extents_.size(); }

  bool operator==(const range&) const = default;

 private:
  template <std::size_t... Dimensions>
  range(const detail::any_integer* begin, const detail::any_integer* end, std::index_sequence<Dimensions...> /*all*/)
      : begins_{static_cast<std::size_t>(begin[Dimensions].value)...},
        extents_(checked_extent(begin[Dimensions].value, end[Dimensions].value, Dimensions)...) {}

  static long long checked_extent(long long begin, long long end, std::size_t dimension) {
    if (begin < 0 || end < begin) detail::throw_bad_range(begin, end, dimension, Rank);
    return end - begin;
  }

  std::size_t begins_[Rank]{};
  shape<Rank> extents_;
};

template <std::integral Begin, std::integral End>
range(Begin, End) -> range<1>;

template <std::size_t Rank>
range(const detail::any_integer (&)[Rank], const detail::any_integer (&)[Rank]) -> range<Rank>;

template <std::size_t Rank>
inline constexpr bool send_as_bytes<shape<Rank>> = true;
template <std::size_t Rank>
inline constexpr bool send_as_bytes<range<Rank>> = true;

namespace detail {

template <class T>
inline constexpr bool is_shape_or_range = false;
template <std::size_t Rank>
inline constexpr bool is_shape_or_range<shape<Rank>> = true;
template <std::size_t Rank>
inline constexpr bool is_shape_or_range<range<Rank>> = true;

/// What a loop takes, beside braces.
template <class T>
concept count_shape_or_range = std::integral<T> || is_shape_or_range<T>;

template <count_shape_or_range Indices>
auto as_indices(const Indices& indices) {
  if constexpr (std::integral<Indices>) {
    return shape<1>(indices);
  } else {
    return indices;
  }
}

template <std::size_t Rank, std::size_t... Dimensions>
shape<Rank> shape_of(const any_integer (&extents)[Rank], std::index_sequence<Dimensions...> /*all*/) {
  return shape<Rank>(extents[Dimensions].value...);
}

/// What `{rows, columns}` stands for.
template <std::size_t Rank>
shape<Rank> shape_of(const any_integer (&extents)[Rank]) {
  return shape_of(extents, std::make_index_sequence<Rank>());
}

}  // namespace detail
}  // namespace ferry
