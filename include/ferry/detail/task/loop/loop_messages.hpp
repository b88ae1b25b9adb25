// What the typed code of a graph's loop hands to the compiled runtime.
#pragma once

#include <ferry/detail/task/loop/accumulation.hpp>
#include <ferry/detail/task/task_messages.hpp>
#include <ferry/range.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

namespace ferry {

template <>
inline constexpr bool send_as_bytes<detail::box> = true;

}  // namespace ferry

namespace ferry::detail {

enum class footprint_kind : std::uint8_t {
  own,
  around,
  through,
  between,
  covering,
  whole,
  own_and_next,  ///< The starts of `between`.
};

enum class loop_access : std::uint8_t {
  read,
  write,  ///< And read.
  overwrite,
  accumulate,
  index,     ///< It gives another footprint its indices, and the kernel has no view of it.
  read_too,  ///< A later member of a union. The kernel reads it through the view of the first.
};

/// The numbers of an index array or an accumulator.
struct number_format {
  enum class sort : std::uint8_t { other, signed_integer, unsigned_integer, floating };

  template <class T>
  static constexpr number_format of() noexcept {
    using number = typename part_of_number<T>::type;
    if constexpr (std::is_floating_point_v<number>) {
      return {sort::floating, sizeof(number)};
    } else if constexpr (std::is_integral_v<number>) {
      return {std::is_signed_v<number> ? sort::signed_integer : sort::unsigned_integer, sizeof(number)};
    } else {
      return {};
    }
  }

  sort kind = sort::other;
  std::uint8_t size = 0;
};

/// Applies the function of `covering`, which is read from `state`.
using covering_function = box (*)(bytes_view state, const box& indices);

/// One footprint, as the caller gives it.
struct loop_argument {
  array_part part;
  footprint_kind kind;
  loop_access access;
  number_format numbers;
  bool is_periodic = false;
  std::size_t indices = 0;  ///< For `through` and `between`: an earlier argument.
  std::span<const std::size_t> widths{};
  covering_function cover = nullptr;
  index_interval cover_state{};  ///< Within the loop's `covers`.
};

struct outgoing_loop {
  outgoing_loop(const box& range, loop_argument* room, completion** future_room) noexcept
      : indices(range), arguments(room), futures(future_room) {}

  /// Returns its number.
  std::size_t add(const loop_argument& added) noexcept {
    arguments[argument_count] = added;
    return argument_count++;
  }

  box indices;
  callable_ref callable;
  std::uint8_t kinds = 0;  ///< A bit for each kind of device that can run it.
  loop_argument* arguments;
  std::size_t argument_count = 0;
  completion** futures;
  std::size_t future_count = 0;
  task_writer values;  ///< The other arguments, the kernel, and a reduction's identity and operator.
  memory_writer covers;
  bytes_view identity;  ///< Empty unless it is a reduction.
  bool commutes = false;
};

/// The result of a reduction is in `result_of_task`, once the completion is done with no error.
completion* submit_loop(graph_holder* graph, const outgoing_loop& loop);

template <class Indices>
box box_of(const Indices& indices) noexcept {
  index_interval axes[Indices::rank()];
  for (std::size_t d = 0; d < Indices::rank(); ++d) axes[d] = {indices.begin(d), indices.end(d)};
  return box(axes);
}

template <std::size_t... Axes>
range<sizeof...(Axes)> range_of(const box& indices, std::index_sequence<Axes...> /*all*/) {
  const any_integer begins[] = {indices[Axes].begin...};
  const any_integer ends[] = {indices[Axes].end...};
  return {begins, ends};
}

template <std::size_t Rank>
range<Rank> range_of(const box& indices) {
  return range_of(indices, std::make_index_sequence<Rank>());
}

}  // namespace ferry::detail
