// Adds each kind of footprint to a loop, after those that give it its indices.
#pragma once

#include <ferry/detail/call/callables.hpp>
#include <ferry/detail/task/loop/incoming_loop.hpp>
#include <ferry/detail/task/loop/loop_messages.hpp>
#include <ferry/footprints.hpp>

#include <cstddef>
#include <type_traits>

namespace ferry::detail {

/// How many `loop_argument`s an argument takes.
template <class Argument>
inline constexpr std::size_t footprints_in = footprint_argument<Argument> ? 1 : 0;

template <class T, std::size_t Rank, class Indices>
inline constexpr std::size_t footprints_in<through_footprint<T, Rank, Indices>> = 1 + footprints_in<Indices>;

template <class T, std::size_t Rank, class Start>
inline constexpr std::size_t footprints_in<between_footprint<T, Rank, Start>> = 2;

template <class First, class Second>
inline constexpr std::size_t footprints_in<union_footprint<First, Second>> =
    footprints_in<First> + footprints_in<Second>;

template <class... Held>
inline constexpr std::size_t footprints_in<field_pack<Held...>> =
    (std::size_t{0} + ... + footprints_in<std::remove_cvref_t<Held>>);

template <std::size_t LoopRank, std::size_t Rank, class Function>
box apply_covering(bytes_view state, const box& indices) {
  incoming_call holder(nullptr, state, 0, nullptr, false);
  const Function function = [&holder] {
    if constexpr (std::is_pointer_v<Function>) {
      return read_value<Function>(holder.arguments);
    } else {
      return read_callable<Function>(holder);
    }
  }();
  return box_of(range<Rank>(function(range_of<LoopRank>(indices))));
}

/// Each `add` returns the number of the footprint within the loop.
template <std::size_t LoopRank>
struct footprint_adder {
  template <class T, std::size_t Rank>
  static loop_argument argument_for(const array<T, Rank>& part, footprint_kind kind, loop_access access) noexcept {
    return {array_access::part_of(part), kind, access, number_format::of<T>()};
  }

  template <std::size_t Rank>
  static constexpr void require_an_element_per_index() {
    static_assert(Rank >= LoopRank,
                  "ferry: the array has fewer dimensions than the loop, so no element is an index's own. Say what an "
                  "index touches with ferry::covering(a, f) or ferry::whole(a).");
  }

  template <class T, std::size_t Rank>
  static std::size_t add(outgoing_loop& loop, const array<T, Rank>& part, loop_access access) {
    require_an_element_per_index<Rank>();
    return loop.add(argument_for(part, footprint_kind::own, access));
  }

  template <class T, std::size_t Rank, use_mode Mode>
  static std::size_t add(outgoing_loop& loop, const array_use<T, Rank, Mode>& used, loop_access access) {
    static_assert(Mode != use_mode::reduction,
                  "ferry: ferry::reduction is for tasks. In a loop, use parallel_reduce or a ferry::accumulator.");
    return add(loop, used.part,
               Mode == use_mode::out && access == loop_access::write ? loop_access::overwrite : access);
  }

  template <class T, std::size_t Rank, std::size_t Widths>
  static std::size_t add(outgoing_loop& loop, const around_footprint<T, Rank, Widths>& given, loop_access access) {
    require_an_element_per_index<Rank>();
    static_assert(Widths >= LoopRank || Rank < LoopRank, "ferry: around takes one width, or one for each dimension.");
    loop_argument added = argument_for(given.part, footprint_kind::around, access);
    added.widths = given.widths;
    added.is_periodic = given.is_periodic;
    return loop.add(added);
  }

  template <class T, std::size_t Rank, class Indices>
  static std::size_t add(outgoing_loop& loop, const through_footprint<T, Rank, Indices>& given, loop_access access) {
    loop_argument added = argument_for(given.part, footprint_kind::through, access);
    added.indices = add(loop, given.indices, loop_access::index);
    return loop.add(added);
  }

  template <class T, std::size_t Rank, class Start>
  static std::size_t add(outgoing_loop& loop, const between_footprint<T, Rank, Start>& given, loop_access access) {
    static_assert(LoopRank == 1, "ferry: between is for a loop of one dimension. Loop over the rows.");
    loop_argument added = argument_for(given.part, footprint_kind::between, access);
    added.indices = loop.add(argument_for(given.starts, footprint_kind::own_and_next, loop_access::index));
    return loop.add(added);
  }

  template <class T, std::size_t Rank, class Function>
  static std::size_t add(outgoing_loop& loop, const covering_footprint<T, Rank, Function>& given, loop_access access) {
    constexpr bool maps_ranges = std::is_invocable_r_v<range<Rank>, const Function&, range<LoopRank>>;
    static_assert(maps_ranges,
                  "ferry: the function of covering takes a ferry::range with the loop's dimensions, and returns one "
                  "with the array's.");
    loop_argument added = argument_for(given.part, footprint_kind::covering, access);
    if constexpr (maps_ranges && check_callable<Function>()) {
      static_cast<void>(code_of(given.function));  // Throws if it cannot be sent.
      loop.covers.align(message_alignment);
      added.cover = apply_covering<LoopRank, Rank, Function>;
      added.cover_state.begin = loop.covers.size();
      if constexpr (std::is_pointer_v<Function>) write_value(loop.covers, given.function);
      write_callable(loop.covers, given.function);
      added.cover_state.end = loop.covers.size();
    }
    return loop.add(added);
  }

  template <class T, std::size_t Rank>
  static std::size_t add(outgoing_loop& loop, const whole_footprint<T, Rank>& given, loop_access access) {
    return loop.add(argument_for(given.part, footprint_kind::whole, access));
  }

  template <class First, class Second>
  static std::size_t add(outgoing_loop& loop, const union_footprint<First, Second>& given, loop_access access) {
    const std::size_t first = add(loop, given.first, access);
    add(loop, given.second, loop_access::read_too);
    return first;
  }
};

}  // namespace ferry::detail
