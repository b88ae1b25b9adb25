#pragma once

#include <ferry/detail/call/pending_writes.hpp>
#include <ferry/detail/global/view.hpp>
#include <ferry/tile.hpp>

#include <array>
#include <concepts>
#include <cstring>
#include <span>
#include <type_traits>
#include <vector>

namespace ferry {
namespace detail {
struct global_access;
}

/// A global array or a slice of one, for use in any process: it can be sent as an argument or a result. It does not own
/// the elements. Like a pointer, a const one still allows writes; a `global_span<const T>` does not. Thread-safe.
///
/// An index is `i`, `{i, j}` or `{i, j, k}`. One that is out of range throws `ferry::error`, as does any use once the
/// array is freed. On the element's node an access is a load, a store or an atomic instruction. From another node it is
/// a message, which the owner's process handles whatever its code is doing.
template <class T, std::size_t Rank = 1>
class global_span {
  static_assert(Rank >= 1 && Rank <= 3,
                "ferry: a global array has 1 to 3 dimensions. Put the rest in its element type.");
  static_assert(detail::layout_of<std::remove_const_t<T>>().address_free,
                "ferry: a global array's elements are copied as bytes, so they must be trivially copyable and hold no "
                "address. Use a plain struct of numbers, or specialise ferry::send_as_bytes.");
  static_assert(alignof(T) <= detail::max_global_alignment,
                "ferry: a global array's elements can be aligned to at most 128 bytes.");

  using index = detail::coordinates<Rank>;
  using action = detail::element_action;

 public:
  using element_type = T;
  using value_type = std::remove_const_t<T>;
  using index_type = std::conditional_t<Rank == 1, std::size_t, std::array<std::size_t, Rank>>;
  using local_type = std::conditional_t<Rank == 1, std::span<T>, tile<T, Rank>>;

  /// Empty, and of no array.
  global_span() = default;

  /// Moving one copies it, so that it cannot take the place of an owning `global_array`.
  global_span(const global_span&) = default;
  global_span& operator=(const global_span&) = default;

  /// Adds const.
  template <class Writable>
    requires std::same_as<const Writable, T>
  global_span(const global_span<Writable, Rank>& other) noexcept : view_(other.view_) {}

  /// The number of dimensions.
  static constexpr std::size_t rank() noexcept { return Rank; }

  /// The number of elements.
  [[nodiscard]] std::size_t size() const noexcept { return view_.chosen.size(); }

  /// The number of elements along a dimension. Throws `ferry::error` unless that is below `rank()`.
  [[nodiscard]] std::size_t extent(std::size_t dimension) const {
    if (dimension >= Rank) detail::throw_bad_dimension(dimension, Rank);
    return view_.chosen.counts[first_axis + dimension];
  }

  /// `slice(offset, count)`, `slice({row, column}, {rows, columns})`, and likewise with planes. Its indices count from
  /// 0 again. Throws `ferry::error` unless it lies within this one.
  [[nodiscard]] global_span slice(index offsets, index counts) const {
    return global_span(detail::slice_of(view_, Rank, {offsets.as_point(0), counts.as_point(1)}));
  }

  /// The same with `counts` elements that are `steps` apart.
  [[nodiscard]] global_span slice(index offsets, index counts, index steps) const {
    return global_span(detail::slice_of(view_, Rank, {offsets.as_point(0), counts.as_point(1), steps.as_point(1)}));
  }

  /// The target that has the element.
  [[nodiscard]] target owner(index at) const { return detail::owner_of(view_, view_.locate(at).part); }

  /// The elements that this process owns, perhaps none: a `std::span` in one dimension, else a `tile`, whose halo lies
  /// just outside its indices. It is valid while both this handle and the array live. Throws for a slice with steps.
  [[nodiscard]] local_type local() const { return as_local(detail::own_part_of(view_, false)); }

  /// The same with the halo, so that the first own element is at the halo's width. Throws for a slice.
  [[nodiscard]] local_type local_with_halo() const { return as_local(detail::own_part_of(view_, true)); }

  /// The index of an element of `local()`.
  [[nodiscard]] index_type global_index(index local_index) const {
    const detail::point found = detail::index_of_own(view_, Rank, local_index.as_point(0));
    if constexpr (Rank == 1) {
      return found.back();
    } else {
      return last_of(found);
    }
  }

  /// The element. It sees this thread's earlier writes to it.
  [[nodiscard]] value_type get(index at) const { return access<action::load, true>(at, nullptr); }

  /// The elements at many indices, with one message for many of another node's.
  template <class Indices = std::initializer_list<index>>
  [[nodiscard]] std::vector<value_type> gather(const Indices& indices) const {
    const std::vector<detail::element_place> places = detail::locate_each<Rank>(view_, indices);
    std::vector<detail::raw_bytes<value_type>> bytes(places.size());
    detail::gather_elements(view_, places, kind, bytes.data());
    std::vector<value_type> values;
    values.reserve(bytes.size());
    for (const auto& each : bytes) values.push_back(std::bit_cast<value_type>(each));
    return values;
  }

  /// Stores. Between nodes it is batched, and returns before it takes effect. See `flush`.
  void put(index at, const value_type& value) const { access<action::store, false>(at, &value); }

  /// Adds atomically, and is batched as `put` is.
  void add(index at, value_type value) const { access<action::add, false>(at, &value); }

  /// Atomic operations on integers, `float` and `double`, as those of `std::atomic`. Each first waits as `flush` does.
  value_type fetch_add(index at, value_type value) const { return access<action::add, true>(at, &value); }
  value_type fetch_min(index at, value_type value) const { return access<action::minimum, true>(at, &value); }
  value_type fetch_max(index at, value_type value) const { return access<action::maximum, true>(at, &value); }
  value_type fetch_and(index at, value_type value) const { return access<action::bit_and, true>(at, &value); }
  value_type fetch_or(index at, value_type value) const { return access<action::bit_or, true>(at, &value); }
  value_type fetch_xor(index at, value_type value) const { return access<action::bit_xor, true>(at, &value); }
  value_type exchange(index at, value_type value) const { return access<action::exchange, true>(at, &value); }

  /// Stores `desired` if the element has the bits of `expected`. Otherwise sets `expected` to it, and returns false.
  bool compare_exchange(index at, value_type& expected, value_type desired) const {
    const std::array operands{desired, expected};
    expected = access<action::compare_exchange, true>(at, operands.data());
    using bits = std::array<std::byte, sizeof(T)>;
    return std::bit_cast<bits>(expected) == std::bit_cast<bits>(operands[1]);
  }

 private:
  friend struct detail::global_access;
  template <class, std::size_t>
  friend class global_span;

  static constexpr std::size_t first_axis = detail::point_rank - Rank;
  static constexpr detail::element_kind kind = detail::kind_of_element<value_type>();

  explicit global_span(detail::global_view view) noexcept : view_(std::move(view)) {}

  static std::array<std::size_t, Rank> last_of(const detail::point& all, std::size_t unit = 1) noexcept {
    std::array<std::size_t, Rank> some{};
    for (std::size_t i = 0; i < Rank; ++i) some[i] = all[first_axis + i] / unit;
    return some;
  }

  static local_type as_local(const detail::local_elements& own) noexcept {
    T* const data = reinterpret_cast<T*>(own.data);
    if constexpr (Rank == 1) {
      return {data, own.extents.back()};
    } else {
      return {data, last_of(own.extents), last_of(own.pitches, sizeof(T))};
    }
  }

  template <action Action>
  static constexpr void check_action() noexcept {
    static_assert(Action == action::load || !std::is_const_v<T>,
                  "ferry: a global_span<const T> cannot be written to. Take a global_span<T>.");
    static_assert(Action <= action::store || detail::atomic_number<value_type>,
                  "ferry: atomic operations are for integers, float and double. Use get and put, between barriers.");
    static_assert(Action < action::bit_and || !std::is_floating_point_v<T>,
                  "ferry: fetch_and, fetch_or and fetch_xor are for integers. Use compare_exchange.");
  }

  template <action Action, bool WantsResult>
  value_type access(const index& at, const value_type* operands) const {
    check_action<Action>();
    if constexpr (WantsResult && Action != action::load) detail::complete_writes();
    const detail::element_place place = view_.locate(at);
    const detail::part_access& part = view_.parts().parts[place.part];
    if (part.is_direct()) [[likely]] {
      return detail::act_on<Action>(*reinterpret_cast<value_type*>(part.block + place.offset), operands);
    }
    std::array<std::byte, sizeof(T)> result{};
    detail::access_element(view_, place, {Action, kind, WantsResult}, operands, result.data());
    return detail::from_bytes<value_type>(result.data());
  }

  detail::global_view view_;
};

/// Waits until every earlier `put` and `add` of this process has taken effect, and throws if one has failed.
/// A call, a reply, the end of a task and every operation of a team wait for them too.
inline void flush() { detail::complete_writes(); }

namespace detail {

struct global_access {
  template <class T, std::size_t Rank>
  static const global_view& view_of(const global_span<T, Rank>& span) noexcept {
    return span.view_;
  }

  template <class T, std::size_t Rank>
  static global_span<T, Rank> make(global_view view) noexcept {
    return global_span<T, Rank>(std::move(view));
  }
};

template <class T, std::size_t Rank>
struct codec<global_span<T, Rank>, form::opaque> {
  static void write(writer& out, const global_span<T, Rank>& span) {
    write_view(out, global_access::view_of(span), !std::is_const_v<T>);
  }
  static global_span<T, Rank> read(reader& in) { return global_access::make<T, Rank>(read_view(in)); }
};

}  // namespace detail
}  // namespace ferry
