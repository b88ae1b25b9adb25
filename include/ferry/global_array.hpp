#pragma once

#include <ferry/copy.hpp>
#include <ferry/detail/call/callables.hpp>
#include <ferry/detail/global/copies.hpp>
#include <ferry/global_span.hpp>
#include <ferry/layout.hpp>

#include <utility>
#include <vector>

namespace ferry {
namespace detail {
struct global_array_access;
}

/// Zeroed elements in 1 to 3 dimensions, spread over CPU targets, and freed with this handle. Move-only.
///
/// It has all the operations of a `global_span`, and fills a parameter of that type. The memory outlives the calls,
/// copies and saves in flight that use it, and the handle may outlive the runtime.
template <class T, std::size_t Rank = 1>
class global_array : public global_span<T, Rank> {
  static_assert(!std::is_const_v<T>, "ferry: a global array's elements cannot be const. Use a global_span<const T>.");

  using span = global_span<T, Rank>;

 public:
  /// Empty, and on no target.
  global_array() = default;

  /// `extents` is `n`, `{rows, columns}` or `{planes, rows, columns}`. Waits for the targets, though not for calls that
  /// they are running. Throws `ferry::error` if the layout does not fit them, or they lack the memory.
  global_array(const std::vector<target>& targets, detail::coordinates<Rank> extents, const layout<Rank>& spread = {})
      : global_array(detail::allocate_global(targets, extents.as_point(1), detail::array_request::of<T>(spread))) {}

  global_array(global_array&& other) noexcept
      : span(std::exchange(other.as_span(), {})), owned_(std::exchange(other.owned_, {})) {}
  global_array& operator=(global_array&& other) noexcept {
    global_array taken(std::move(other));
    std::swap(as_span(), taken.as_span());
    std::swap(owned_, taken.owned_);
    return *this;
  }
  ~global_array() { detail::free_global(owned_); }

 private:
  friend struct detail::global_array_access;

  explicit global_array(detail::global_view whole) noexcept
      : span(detail::global_access::make<T, Rank>(whole)), owned_(std::move(whole)) {}

  span& as_span() noexcept { return *this; }

  detail::global_view owned_;  ///< Apart from the span, which can be assigned to through a reference.
};

/// Copies between a global array or a slice of one, and another of the same extents, a `tile` of the same extents, or a
/// local contiguous range of the same size, row by row. Returns when it is done. Throws `ferry::error` if they differ.
///
/// Between two arrays, each target fetches its own part, whatever their layouts and targets: this is redistribution.
/// It follows this thread's earlier calls and copies that take the same part of the array, if either may write it.
template <class From, class To>
  requires detail::global_range<From> || detail::global_range<To>
void copy(From&& from, To&& to) {
  if constexpr (detail::check_global_copy<From, To>()) detail::copy_global(detail::side_of(from), detail::side_of(to));
}

/// The same without waiting. Leave both sides alone until the future is ready. With a local side, dropping it waits.
template <class From, class To>
  requires detail::global_range<From> || detail::global_range<To>
future<void> copy_async(From&& from, To&& to) {
  static_assert(!detail::owning_temporary<From> && !detail::owning_temporary<To>,
                "ferry: this temporary would be gone before the copy is done. Keep it in a variable, or use copy.");
  if constexpr (detail::check_global_copy<From, To>()) {
    detail::completion* const copied = detail::start_global_copy(detail::side_of(from), detail::side_of(to));
    return detail::future_access::make<void>(copied, detail::take_reply<void>);
  } else {
    return {};
  }
}

namespace detail {

struct global_array_access {
  template <class T, std::size_t Rank>
  static global_array<T, Rank> own(global_view whole) noexcept {
    return global_array<T, Rank>(std::move(whole));
  }
};

template <class T, std::size_t Rank>
struct deduced_parameter<global_array<T, Rank>> {
  using type = global_span<T, Rank>;
};

template <class T, std::size_t Rank>
struct codec<global_array<T, Rank>, form::opaque> {
  static_assert(never<T>, "ferry: a global_array stays with its owner. Take a ferry::global_span parameter.");

  static void write(writer& out, const global_array<T, Rank>& value);
  static global_array<T, Rank> read(reader& in);
};

}  // namespace detail
}  // namespace ferry
