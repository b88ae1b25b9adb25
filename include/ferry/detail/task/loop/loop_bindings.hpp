// How an argument of a loop becomes a parameter `P` of its kernel. For each way:
// - `check<Argument>()` says why they do not fit, or is true;
// - `send<LoopRank>(loop, argument)` adds the argument to the loop;
// - an object receives it, and `get<Mode>()` gives what to pass to the kernel, anew for each index.
#pragma once

#include <ferry/detail/call/parameters.hpp>
#include <ferry/detail/task/loop/footprint_arguments.hpp>
#include <ferry/future.hpp>
#include <ferry/view.hpp>

#include <cstddef>
#include <type_traits>
#include <utility>

namespace ferry::detail {

enum class run_mode : unsigned char {
  unchecked,
  in_place,  ///< The same, for indices that are known to add only to elements of their own part.
  checked,
  on_device,
};

template <class T, std::size_t Rank>
inline constexpr bool is_task_view<view<T, Rank>> = true;

template <class T, std::size_t Rank>
inline constexpr bool is_task_view<accumulator<T, Rank>> = true;

template <class Argument, use_mode Mode>
concept has_use_mode = requires { requires Argument::mode == Mode; };

template <class Argument>
inline constexpr bool is_whole_footprint = false;

template <class T, std::size_t Rank>
inline constexpr bool is_whole_footprint<whole_footprint<T, Rank>> = true;

template <class T, std::size_t Rank, loop_access Access>
class array_binding {
 public:
  static constexpr bool suits_gpus = true;

  template <class Argument>
  static constexpr bool check() {
    if constexpr (!footprint_argument<Argument>) {
      static_assert(never<Argument>,
                    "ferry: a view or an accumulator takes one of the graph's arrays, or a footprint of one such as "
                    "ferry::around(a, 1).");
    } else if constexpr (!std::is_same_v<typename array_of_footprint<Argument>::value_type, std::remove_const_t<T>>) {
      static_assert(never<Argument>, "ferry: an array fills a view or an accumulator of its element type.");
    } else if constexpr (array_of_footprint<Argument>::rank() != Rank) {
      static_assert(never<Argument>, "ferry: the array and the kernel's view differ in their number of dimensions.");
    } else if constexpr (is_whole_footprint<Argument> && Access == loop_access::write) {
      static_assert(never<Argument>,
                    "ferry: ferry::whole is not for a view that writes. Take a view<const T> to read, or an "
                    "accumulator to add, or say what an index writes with ferry::through or ferry::covering.");
    } else if constexpr (is_union_footprint<Argument> && Access != loop_access::read) {
      static_assert(never<Argument>,
                    "ferry: ferry::union_of fills a view of const elements. To write, take another parameter "
                    "with a footprint of its own.");
    } else if constexpr (has_use_mode<Argument, use_mode::out> && Access != loop_access::write) {
      static_assert(never<Argument>, "ferry: ferry::out fills a view that writes. Pass the array itself.");
    } else if constexpr (has_use_mode<Argument, use_mode::in> && Access != loop_access::read) {
      static_assert(never<Argument>, "ferry: ferry::in fills a view of const elements. Pass the array itself.");
    } else {
      return true;
    }
    return false;
  }

  template <std::size_t LoopRank, class Argument>
  static void send(outgoing_loop& loop, const Argument& given) {
    footprint_adder<LoopRank>::add(loop, given, Access);
  }

  array_binding(incoming_loop& loop) noexcept : array_binding(loop, loop.next_view()) {}

  template <run_mode Mode>
  [[nodiscard]] FERRY_INLINE view<T, Rank> get() const noexcept {
    view_layout<Rank> layout = layout_;
    if constexpr (Mode != run_mode::checked) layout.checker = nullptr;
    return view_access::make(Mode == run_mode::on_device ? data_ + offset_ : data_, layout);
  }

 protected:
  array_binding(const incoming_loop& loop, const placed_view& placed) noexcept
      : data_(reinterpret_cast<T*>(placed.data)), offset_(placed.offset), layout_(layout_in<Rank>(placed)) {
    if (loop.wanted != incoming_loop::request::run_on_device) data_ += offset_;
  }

 private:
  T* data_;
  std::ptrdiff_t offset_;  ///< Kept apart only for a device, whose kernels hold no address outside its memory.
  view_layout<Rank> layout_;
};

template <class T, std::size_t Rank>
class out_binding : public array_binding<T, Rank, loop_access::write> {
 public:
  out_binding(incoming_loop& loop) noexcept
      : array_binding<T, Rank, loop_access::write>(loop, with_fields(loop.next_view())) {}

 private:
  static const placed_view& with_fields(placed_view& placed) noexcept {
    placed.fields = layout_of_element<T>;
    return placed;
  }
};

template <class T, std::size_t Rank>
class accumulator_binding : public array_binding<T, Rank, loop_access::accumulate> {
  using elements = array_binding<T, Rank, loop_access::accumulate>;

 public:
  accumulator_binding(incoming_loop& loop) noexcept : accumulator_binding(loop, loop.next_view()) {}

  template <run_mode Mode>
  [[nodiscard]] FERRY_INLINE accumulator<T, Rank> get() const noexcept {
    const accumulation_rules rules{first_owned_, owned_bytes_, sink_, Mode == run_mode::on_device,
                                   Mode == run_mode::in_place};
    return view_access::make(elements::template get<Mode>(), rules);
  }

 private:
  accumulator_binding(const incoming_loop& loop, const placed_view& placed) noexcept
      : elements(loop, placed),
        first_owned_(placed.rules.first_owned),
        owned_bytes_(placed.rules.owned_bytes),
        sink_(placed.rules.sink) {}

  std::uintptr_t first_owned_;
  std::size_t owned_bytes_;
  contribution_sink* sink_;
};

template <class Value>
class loop_value_binding {
 public:
  static constexpr bool suits_gpus = std::is_trivially_copyable_v<Value>;

  template <class Argument>
  static constexpr bool check() {
    if constexpr (footprint_argument<Argument>) {
      static_assert(never<Value>,
                    "ferry: in a loop, an array fills a ferry::view or a ferry::accumulator. Spans and tiles are for "
                    "tasks.");
    } else if constexpr (views_in<Value>().of_calls || views_in<Value>().of_tasks) {
      static_assert(never<Value>,
                    "ferry: a kernel of a graph takes no span, tile or string_view, and a struct of views only from "
                    "ferry::fields. Put a table into one of the graph's arrays, and pass ferry::whole(table).");
    } else {
      return parameter<Value>::template check<const Argument&>();
    }
    return false;
  }

  template <std::size_t LoopRank, class Argument>
  static void send(outgoing_loop& loop, const Argument& given) {
    write_value<Value>(loop.values, parameter<Value>::convert(given));
  }

  loop_value_binding(incoming_loop& loop) : value_(read_value<Value>(loop.arguments)) {}

  template <run_mode Mode>
  [[nodiscard]] FERRY_INLINE const Value& get() const noexcept {
    return value_;
  }

 protected:
  loop_value_binding(std::in_place_t /*tag*/, Value value) : value_(std::move(value)) {}

 private:
  Value value_;
};

/// The future of an earlier reduction, whose result is an `R`.
template <class Value, class R>
class future_binding : public loop_value_binding<Value> {
 public:
  template <class Argument>
  static constexpr bool check() {
    constexpr bool fits = std::is_trivially_copyable_v<R> && std::is_convertible_v<R, Value>;
    static_assert(fits, "ferry: a future stands for the result of a parallel_reduce, which must suit its parameter.");
    return fits;
  }

  template <std::size_t LoopRank>
  static void send(outgoing_loop& loop, const future<R>& given) {
    loop.futures[loop.future_count++] = &future_access::state_of(given);
  }

  future_binding(incoming_loop& loop)
      : loop_value_binding<Value>(std::in_place, implicitly<Value>(from_bytes<R>(loop.next_reduced_value()))) {}
};

template <class Argument>
inline constexpr std::size_t futures_in = is_future<Argument> ? 1 : 0;

template <class... Held>
inline constexpr std::size_t futures_in<field_pack<Held...>> =
    (std::size_t{0} + ... + futures_in<std::remove_cvref_t<Held>>);

/// Bindings that are received from left to right.
template <class Numbers, class... Bindings>
class binding_list;

template <std::size_t... Numbers, class... Bindings>
class binding_list<std::index_sequence<Numbers...>, Bindings...> : pack_element<Numbers, Bindings>... {
 public:
  static constexpr bool suits_gpus = (Bindings::suits_gpus && ...);

  template <class... Arguments>
  static constexpr bool check_each(type_list<Arguments...> /*arguments*/) {
    return (Bindings::template check<std::remove_cvref_t<Arguments>>() && ...);
  }

  template <std::size_t LoopRank, class... Arguments>
  static void send_each([[maybe_unused]] outgoing_loop& loop, const Arguments&... arguments) {
    (Bindings::template send<LoopRank>(loop, arguments), ...);
  }

  binding_list([[maybe_unused]] incoming_loop& loop) : pack_element<Numbers, Bindings>{Bindings(loop)}... {}

  /// Returns `function(first..., values...)`.
  template <run_mode Mode, class Function, class... First>
  FERRY_INLINE auto pass_to(const Function& function, First... first) const {
    return function(first..., pack_element<Numbers, Bindings>::value.template get<Mode>()...);
  }
};

template <class... Bindings>
using bindings_of = binding_list<std::index_sequence_for<Bindings...>, Bindings...>;

template <class Struct>
struct struct_builder {
  /// Only braces work on a GPU.
  static constexpr bool uses_braces = is_built_by_braces<Struct>(decltype(declared_fields<Struct>()){});

  template <class... Values>
  FERRY_INLINE Struct operator()(const Values&... values) const {
    if constexpr (uses_braces) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"  // A bit-field is filled as its declared type.
      return Struct{values...};
#pragma GCC diagnostic pop
    } else {
#if defined(__CUDA_ARCH__)
      __builtin_unreachable();
#else
      return build_struct<Struct>(values...);
#endif
    }
  }
};

/// A struct from `ferry::fields`.
template <class Struct, class Fields>
class fields_binding {
 public:
  static constexpr bool suits_gpus = Fields::suits_gpus && struct_builder<Struct>::uses_braces;

  template <class Pack>
  static constexpr bool check() {
    return Fields::check_each(typename Pack::types{});
  }

  template <std::size_t LoopRank, class Pack>
  static void send(outgoing_loop& loop, const Pack& pack) {
    pack.apply([&loop](const auto&... each) { Fields::template send_each<LoopRank>(loop, each...); });
  }

  fields_binding(incoming_loop& loop) : fields_(loop) {}

  template <run_mode Mode>
  [[nodiscard]] FERRY_INLINE Struct get() const {
    return fields_.template pass_to<Mode>(struct_builder<Struct>());
  }

 private:
  Fields fields_;
};

template <class P, class Argument>
struct loop_binding : std::type_identity<loop_value_binding<P>> {};

template <class P, class Argument>
using loop_binding_for = typename loop_binding<std::remove_cvref_t<P>, std::remove_cvref_t<Argument>>::type;

template <class T, std::size_t Rank, class Argument>
struct loop_binding<view<T, Rank>, Argument>
    : std::conditional<has_use_mode<Argument, use_mode::out> && !std::is_const_v<T>, out_binding<T, Rank>,
                       array_binding<T, Rank, std::is_const_v<T> ? loop_access::read : loop_access::write>> {};

template <class T, std::size_t Rank, class Argument>
struct loop_binding<accumulator<T, Rank>, Argument> : std::type_identity<accumulator_binding<T, Rank>> {};

template <class P, class R>
  requires(!is_task_view<P>)
struct loop_binding<P, future<R>> : std::type_identity<future_binding<P, R>> {};

template <class... Ps, class... Arguments>
bindings_of<loop_binding_for<Ps, Arguments>...> bind_each(type_list<Ps...>, type_list<Arguments...>);

/// For a pack that does not fit its struct.
template <class Struct>
struct miscounted_binding {
  static constexpr bool suits_gpus = false;

  template <class Pack>
  static constexpr bool check() {
    return check_field_count<Struct, count_of(typename Pack::types{})>();
  }
};

template <class Struct, class... Held>
  requires(!is_task_view<Struct> && count_to_fill<Struct>() != sizeof...(Held))
struct loop_binding<Struct, field_pack<Held...>> : std::type_identity<miscounted_binding<Struct>> {};

template <class Struct, class... Held>
  requires(!is_task_view<Struct> && count_to_fill<Struct>() == sizeof...(Held))
struct loop_binding<Struct, field_pack<Held...>>
    : std::type_identity<fields_binding<Struct, decltype(bind_each(fields_to_fill<Struct>{}, type_list<Held...>{}))>> {
};

}  // namespace ferry::detail
