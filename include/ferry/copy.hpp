#pragma once

#include <ferry/buffer.hpp>
#include <ferry/future.hpp>

#include <cstddef>
#include <span>
#include <type_traits>

namespace ferry {

namespace detail {

template <class Range>
concept local_range = !remote_range<Range> && requires(Range& range) { std::span(range); };

/// The element type of a side of a copy, const if the side is; `void` if it is no such thing.
template <class Side>
struct side_element {
  using type = void;
};
template <remote_range Side>
struct side_element<Side> {
  using type = typename std::remove_cvref_t<Side>::value_type;
};
template <local_range Side>
struct side_element<Side> {
  using type = typename decltype(std::span(std::declval<Side&>()))::element_type;
};

template <class From, class To>
constexpr bool check_copy() {
  using source = std::remove_const_t<typename side_element<From>::type>;
  using destination = typename side_element<To>::type;
  if constexpr (std::is_void_v<source> || std::is_void_v<destination>) {
    static_assert(
        never<From>,
        "ferry: each side of a copy is a buffer, a slice or a contiguous range. Wrap a pointer in a std::span.");
  } else if constexpr (std::is_const_v<destination>) {
    static_assert(never<From>, "ferry: the destination of a copy is const. The source comes first: copy(from, to).");
  } else if constexpr (!std::is_same_v<source, destination>) {
    static_assert(never<From>, "ferry: the sides of a copy have different element types. Convert the data first.");
  } else if constexpr (!layout_of<source>().address_free) {
    static_assert(never<From>, "ferry: a copy moves bytes, which does not suit this type. Pass it to a call instead.");
  } else {
    return true;
  }
  return false;
}

/// A temporary that owns its elements, as opposed to a view.
template <class Side>
concept owning_temporary = !std::is_lvalue_reference_v<Side> && local_range<Side> &&
                           !std::ranges::enable_borrowed_range<std::remove_cv_t<Side>>;

template <class Side>
endpoint endpoint_of(Side& side) {
  if constexpr (remote_range<Side>) {
    return {false, nullptr, region_of(side)};
  } else {
    const std::span<const std::byte> bytes = std::as_bytes(std::span(side));
    return {true, const_cast<std::byte*>(bytes.data()), {{}, 0, bytes.size()}};
  }
}

template <class Element>
void check_sizes(const endpoint& from, const endpoint& to) {
  if (from.where.size == to.where.size) return;
  throw_unequal_copy(from.where.size / sizeof(Element), to.where.size / sizeof(Element));
}

}  // namespace detail

/// Copies between any two of a local contiguous range, a buffer and a slice, and returns when it is done.
/// Throws `ferry::error` if the sizes differ.
///
/// It follows this thread's earlier calls and copies on the same part of a buffer, if either writes. It waits for
/// nothing else, so it proceeds while the target computes.
template <class From, class To>
void copy(From&& from, To&& to) {
  if constexpr (detail::check_copy<From, To>()) {
    const detail::endpoint source = detail::endpoint_of(from);
    const detail::endpoint destination = detail::endpoint_of(to);
    detail::check_sizes<typename detail::side_element<To>::type>(source, destination);
    detail::copy_bytes(source, destination);
  }
}

/// The same without waiting. Leave a local side alone until the future is ready; dropping that future waits.
template <class From, class To>
future<void> copy_async(From&& from, To&& to) {
  static_assert(!detail::owning_temporary<From> && !detail::owning_temporary<To>,
                "ferry: this temporary would be gone before the copy is done. Keep it in a variable, or use copy.");
  if constexpr (detail::check_copy<From, To>()) {
    const detail::endpoint source = detail::endpoint_of(from);
    const detail::endpoint destination = detail::endpoint_of(to);
    detail::check_sizes<typename detail::side_element<To>::type>(source, destination);
    return detail::future_access::make<void>(detail::start_copy(source, destination), detail::take_reply<void>);
  } else {
    return {};
  }
}

}  // namespace ferry
