// What scans, sorts and `copy_if` ask of their arguments.
#pragma once

#include <ferry/detail/base/narrowing.hpp>
#include <ferry/detail/device/kernel_site.hpp>
#include <ferry/detail/device/reduction.hpp>
#include <ferry/detail/device/running_device.hpp>

#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

namespace ferry::detail {

template <class Range>
concept has_contiguous_elements = requires(Range& range) { std::span(range); };

template <class Range>
struct range_element {
  using type = int;  // So that a `static_assert` is the first error.
};

template <has_contiguous_elements Range>
struct range_element<Range> {
  using type = typename decltype(std::span(std::declval<Range&>()))::element_type;
};

template <class Range>
using range_value = std::remove_const_t<typename range_element<Range>::type>;

template <class Range>
std::span<const range_value<Range>> input_span(const Range& range) noexcept {
  return {std::data(range), std::size(range)};
}

template <class Range>
std::span<range_value<Range>> output_span(Range& range) noexcept {
  return {std::data(range), std::size(range)};
}

// At compile time. Each returns whether its assertions hold.

template <class From, class To>
constexpr bool check_ranges() {
  constexpr bool are_spans = has_contiguous_elements<From> && has_contiguous_elements<To>;
  constexpr bool is_writable = !std::is_const_v<typename range_element<To>::type>;
  static_assert(are_spans,
                "ferry: scans, sorts and copy_if take spans, vectors and arrays. Pass a buffer to a call whose "
                "function takes a std::span, and of a scratch take its span().");
  static_assert(is_writable, "ferry: the span that this writes has const elements. Take a std::span<T>.");
  return are_spans && is_writable;
}

template <class From, class To>
constexpr bool check_copying() {
  if constexpr (check_ranges<From, To>()) {
    constexpr bool converts = std::is_convertible_v<const range_value<From>&, range_value<To>>;
    constexpr bool is_narrowed = narrows<range_value<From>, range_value<To>>();
    static_assert(converts, "ferry: the elements of the first span must convert to those of the second.");
    static_assert(!is_narrowed,
                  "ferry: the second span has a narrower type than the first. Give it a type that holds the results.");
    return converts && !is_narrowed;
  } else {
    return false;
  }
}

template <class From, class To, class First, class Operator>
constexpr bool check_scan() {
  if constexpr (check_copying<From, To>()) {
    using total = range_value<To>;
    using operation = std::remove_cvref_t<decltype(operation_in(std::declval<const Operator&>()))>;
    constexpr bool first_fits = std::is_convertible_v<const First&, total> && !narrows<First, total>();
    constexpr bool combines = std::is_invocable_r_v<total, const operation&, const total&, const total&>;
    static_assert(first_fits,
                  "ferry: a scan computes in the type of its second span, which cannot hold its first value. Give "
                  "both one type, as in 0.0F for float.");
    static_assert(combines, "ferry: the operator must take two values of the second span's type, and return one.");
    if constexpr (combines) {
      constexpr bool narrows_totals = operator_narrows<total, operation>();
      static_assert(!narrows_totals,
                    "ferry: the operator and the second span differ in type, so each step would be narrowed. Give the "
                    "operator's parameters and result the type of that span.");
      return first_fits && !narrows_totals;
    } else {
      return false;
    }
  } else {
    return false;
  }
}

template <class From, class To, class Predicate>
constexpr bool check_copy_if() {
  if constexpr (check_copying<From, To>()) {
    constexpr bool tests = std::is_invocable_r_v<bool, const Predicate&, const range_value<From>&>;
    static_assert(tests, "ferry: the predicate of copy_if takes an element and returns a bool, and cannot be mutable.");
    return tests;
  } else {
    return false;
  }
}

template <class Keys, class Values>
constexpr bool check_sort() {
  constexpr bool takes_values = has_contiguous_elements<Values> || !has_contiguous_elements<Keys>;
  static_assert(takes_values,
                "ferry: sort takes a span of keys and one of values, and no comparison. For another order, give the "
                "keys an operator<, or sort by keys that are worked out first.");
  if constexpr (check_ranges<Keys, Keys>() && check_ranges<Values, Values>()) {
    using key = range_value<Keys>;
    constexpr bool are_plain = std::is_trivially_copyable_v<key> && std::is_copy_assignable_v<key> &&
                               std::is_trivially_copyable_v<range_value<Values>>;
    constexpr bool compare = requires(const key& each) { static_cast<bool>(each < each); };
    static_assert(are_plain,
                  "ferry: the keys and values of sort must be trivially copyable. Use a plain struct, and not a "
                  "std::pair, or sort indices as the values.");
    static_assert(compare, "ferry: the keys of sort need an operator< that takes them as const.");
    return are_plain && compare;
  } else {
    return false;
  }
}

// At run time. Each throws `ferry::error`.

struct algorithm_call {
  const char* name;
  const kernel_site& site;
};

struct untyped_span {
  const void* data;
  std::size_t count;
  std::size_t element_size;
};

template <class Range>
untyped_span as_untyped(const Range& range) noexcept {
  return {std::data(range), std::size(range), sizeof(range_value<Range>)};
}

/// In place, both start at the same element.
void require_apart_or_in_place(const algorithm_call& call, const untyped_span& first, const untyped_span& second);

/// That, and of one size.
void require_matching(const algorithm_call& call, const untyped_span& first, const untyped_span& second);

[[noreturn]] void throw_too_many_kept(const kernel_site& site, std::size_t kept, std::size_t room);
[[noreturn]] void throw_container_on_gpu(const kernel_site& site);
[[noreturn]] void throw_elements_unfit_for_gpu(const kernel_site& site);
[[noreturn]] void throw_too_long_for_cub(const kernel_site& site, std::size_t count);

/// The running device. A GPU cannot reach the elements of a range that owns them.
template <class... Ranges>
device device_for(const kernel_site& site) {
  constexpr bool are_views = (std::ranges::enable_borrowed_range<std::remove_cvref_t<Ranges>> && ...);
  const device where = running_device();
  if (!are_views && where != device::cpu) throw_container_on_gpu(site);
  return where;
}

template <class T>
concept fits_gpu_algorithm =
    fits_gpu_reduction<T> && std::is_default_constructible_v<T> && !std::is_same_v<T, long double>;

template <class... Elements>
void require_gpu_elements(const kernel_site& site) {
  if (!(fits_gpu_algorithm<Elements> && ...)) throw_elements_unfit_for_gpu(site);
}

}  // namespace ferry::detail
