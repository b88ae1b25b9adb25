// The sides of a copy that involves a global array.
#pragma once

#include <ferry/copy.hpp>
#include <ferry/global_span.hpp>

#include <span>
#include <type_traits>

namespace ferry::detail {

template <class T, std::size_t Rank>
global_span<T, Rank> as_global_span(const global_span<T, Rank>& span);

template <class Side>
concept global_range = requires(Side& side) { as_global_span(side); };

template <class T, std::size_t Rank>
tile<T, Rank> as_tile(const tile<T, Rank>& elements);

template <class Side>
concept tile_range = requires(Side& side) { as_tile(side); };

template <class Side>
  requires global_range<Side> || tile_range<Side>
struct side_element<Side> {
  using type = typename std::remove_cvref_t<Side>::element_type;
};

/// 0 for one that takes any shape.
template <class Side>
constexpr std::size_t rank_of_side() {
  if constexpr (global_range<Side> || tile_range<Side>) {
    return std::remove_cvref_t<Side>::rank();
  } else {
    return 0;
  }
}

template <class From, class To>
constexpr bool check_global_copy() {
  if constexpr (remote_range<From> || remote_range<To>) {
    static_assert(never<From>,
                  "ferry: there is no copy between a buffer and a global array. Copy through a local range, or in a "
                  "call on the buffer's target.");
  } else if constexpr (rank_of_side<From>() != rank_of_side<To>() && rank_of_side<From>() * rank_of_side<To>() != 0) {
    static_assert(never<From>, "ferry: the sides of a copy differ in their number of dimensions.");
  } else {
    return check_copy<From, To>();
  }
  return false;
}

struct copy_side {
  std::size_t rank = 0;  ///< 0 for a contiguous range, whose size is in the last of its extents.
  bool is_local = false;
  global_view global{};
  local_elements local{};
};

template <class Side>
copy_side side_of(Side& side) {
  if constexpr (global_range<Side>) {
    return {side.rank(), false, global_access::view_of(side)};
  } else if constexpr (tile_range<Side>) {
    const auto* const first = reinterpret_cast<const std::byte*>(side.data_handle());
    local_elements elements{const_cast<std::byte*>(first), {1, 1, 1}};
    for (std::size_t i = 0; i < side.rank(); ++i) {
      elements.extents[point_rank - side.rank() + i] = side.extent(i);
      elements.pitches[point_rank - side.rank() + i] = side.stride(i) * sizeof(typename Side::value_type);
    }
    return {side.rank(), true, {}, elements};
  } else {
    const std::span range(side);
    return {0, true, {}, {const_cast<std::byte*>(std::as_bytes(range).data()), {1, 1, range.size()}}};
  }
}

void copy_global(const copy_side& from, const copy_side& to);
completion* start_global_copy(const copy_side& from, const copy_side& to);

}  // namespace ferry::detail
