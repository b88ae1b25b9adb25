// How an argument of a task becomes a parameter `P`. For each way:
// - `check<Argument>()` says why they do not fit, or is true;
// - `send(task, argument)` adds the argument to the task;
// - an object receives it, and `get()` gives what to pass to the function.
#pragma once

#include <ferry/array.hpp>
#include <ferry/detail/call/callables.hpp>
#include <ferry/detail/call/operators.hpp>
#include <ferry/detail/call/parameters.hpp>
#include <ferry/detail/device/running_device.hpp>
#include <ferry/detail/task/task_messages.hpp>
#include <ferry/tile.hpp>

#include <array>
#include <span>
#include <type_traits>

namespace ferry::detail {

template <class Argument>
concept task_use = requires { requires std::is_same_v<decltype(std::remove_cvref_t<Argument>::mode), const use_mode>; };

template <class T, std::size_t Rank, use_mode Mode>
struct deduced_parameter<array_use<T, Rank, Mode>> {
  using element = std::conditional_t<Mode == use_mode::in, const T, T>;
  using type = std::conditional_t<Rank == 1, std::span<element>, tile<element, Rank>>;
};

template <class T, std::size_t Rank, class Operator>
struct deduced_parameter<reduction_use<T, Rank, Operator>>
    : deduced_parameter<array_use<T, Rank, use_mode::reduction>> {};

template <class T, std::size_t Rank>
inline constexpr bool is_task_view<tile<T, Rank>> = true;

template <class View>
struct view_traits {
  using element = void;
};

template <class T, std::size_t Extent>
struct view_traits<std::span<T, Extent>> {
  using element = T;
  static constexpr bool takes_rank(std::size_t /*rank*/) { return true; }

  static void check_size(std::size_t size) {
    if (Extent != std::dynamic_extent && size != Extent) throw_wrong_extent(size, Extent);
  }

  static std::span<T, Extent> make(const task_view& view) {
    return std::span<T, Extent>(reinterpret_cast<T*>(view.data), view.size() / sizeof(T));
  }

  // For a contribution, which lies packed.
  template <class Array>
  static void write_shape(writer& /*out*/, const Array& /*like*/) {}
  static std::span<T, Extent> make_packed(const task_view& bytes, reader& /*shape*/) { return make(bytes); }
};

template <class T, std::size_t Rank>
struct view_traits<tile<T, Rank>> {
  using element = T;
  static constexpr bool takes_rank(std::size_t rank) { return rank == Rank; }
  static void check_size(std::size_t /*size*/) {}

  static tile<T, Rank> make(const task_view& view) {
    const std::size_t lacking = Rank - 1 - view.axes.size();
    std::array<std::size_t, Rank> extents{};
    std::array<std::size_t, Rank> strides{};
    extents[Rank - 1] = view.width / sizeof(T);
    strides[Rank - 1] = 1;
    for (std::size_t r = Rank - 1; r-- != 0;) {
      extents[r] = r < lacking ? 1 : view.axes[r - lacking].count;
      strides[r] = r < lacking ? extents[r + 1] * strides[r + 1] : view.axes[r - lacking].pitch / sizeof(T);
    }
    return {reinterpret_cast<T*>(view.data), extents, strides};
  }

  template <class Array>
  static void write_shape(writer& out, const Array& like) {
    for (std::size_t r = 0; r < Rank; ++r) write_value(out, like.extent(r));
  }

  static tile<T, Rank> make_packed(const task_view& bytes, reader& shape) {
    std::array<std::size_t, Rank> extents{};
    for (std::size_t& extent : extents) extent = read_value<std::size_t>(shape);
    const tile<T, Rank> packed(reinterpret_cast<T*>(bytes.data), extents);
    if (packed.size() * sizeof(T) != bytes.size()) throw_corrupt("a reduction has the wrong size");
    return packed;
  }
};

template <class P>
class value_binding : public parameter<P> {
 public:
  using parameter<P>::parameter;

  template <class Argument>
  static constexpr bool check() {
    using declared = std::remove_cvref_t<P>;
    if constexpr (requires(Argument argument) { array_access::part_of(argument); }) {
      static_assert(never<P>,
                    "ferry: say what the task does with the array: ferry::in(a), ferry::out(a) or ferry::inout(a).");
    } else if constexpr (is_task_view<declared> || (is_span<declared> && remote_range<Argument>)) {
      static_assert(never<P>,
                    "ferry: a task's span or tile takes a slice of one of its graph's arrays, as in ferry::in(a). "
                    "Fill the array with graph.write.");
    } else {
      return parameter<P>::template check<Argument>();
    }
    return false;
  }

  template <class Argument>
  static void send(outgoing_task& task, Argument&& argument) {
    write_converted(task, parameter<P>::convert(std::forward<Argument>(argument)));
  }

 private:
  template <class Converted>
  static void write_converted(outgoing_task& task, const Converted& converted) {
    parameter<P>::write(task.message, converted);
  }
};

template <class P>
class view_binding {
 protected:
  using view = std::remove_cvref_t<P>;
  using traits = view_traits<view>;

 public:
  template <class Argument>
  static constexpr bool check() {
    using given = std::remove_cvref_t<Argument>;
    if constexpr (!std::is_same_v<std::remove_const_t<typename traits::element>, typename given::element>) {
      static_assert(never<P>, "ferry: a slice of an array fills a std::span or a ferry::tile of its element type.");
    } else if constexpr (!traits::takes_rank(given::rank)) {
      static_assert(never<P>, "ferry: the array and the ferry::tile parameter differ in their number of dimensions.");
    } else if constexpr (given::mode == use_mode::in && !std::is_const_v<typename traits::element>) {
      static_assert(never<P>,
                    "ferry: ferry::in gives const elements. Add const to the parameter, or use ferry::inout.");
    } else if constexpr (given::mode != use_mode::in && given::mode != use_mode::inout &&
                         std::is_const_v<typename traits::element>) {
      static_assert(never<P>, "ferry: the task could not write a parameter of const elements. Use ferry::in.");
    } else {
      return true;
    }
    return false;
  }

  template <class Use>
  static void send(outgoing_task& task, const Use& used) {
    traits::check_size(used.part.size());
    const bool must_be_contiguous = is_span<view> && Use::rank > 1 && Use::mode != use_mode::reduction;
    task.slices[task.slice_count++] = {array_access::part_of(used.part), Use::mode, must_be_contiguous};
  }

  view_binding(incoming_task& task)
      : view_(traits::make(task.next_view_of<std::remove_const_t<typename traits::element>>())) {}
  std::conditional_t<std::is_lvalue_reference_v<P>, view&, view> get() noexcept { return view_; }

 protected:
  explicit view_binding(const view& made) : view_(made) {}

 private:
  view view_;
};

/// The elements of a view where the CPU can touch them: in place on a CPU target, and otherwise in a copy.
template <class T>
class elements_on_cpu {
 public:
  elements_on_cpu(const task_view& view, bool needs_values) : original_(view), view_(view) {
    if (running_device() == device::cpu) return;
    copy_.resize(view.size() + alignof(T));
    view_ = {copy_.data() + (0 - reinterpret_cast<std::uintptr_t>(copy_.data())) % alignof(T), view.size()};
    if (needs_values) fetch_view(original_, view_.data);
  }

  /// Calls `visit(element)` for each, row by row.
  template <class Visitor>
  void for_each(Visitor visit) const {
    if (view_.size() == 0) return;
    view_.for_each_row([&](std::byte* row) {
      for (T& element : std::span(reinterpret_cast<T*>(row), view_.width / sizeof(T))) visit(element);
    });
  }

  [[nodiscard]] const T* data() const noexcept { return reinterpret_cast<const T*>(view_.data); }

  void write_back() const {
    if (copy_.size() != 0) store_view(view_.data, original_);
  }

 private:
  task_view original_;
  task_view view_;
  byte_buffer copy_;
};

/// The task that follows a contribution. The operator is the CPU's, on any target.
template <class T, class Operator>
struct combination {
  static void run(incoming_call& call) {
    auto& task = static_cast<incoming_task&>(call);
    Operator operation = read_callable<Operator>(task);
    const elements_on_cpu<T> total(task.next_view(), true);
    const elements_on_cpu<T> contribution(task.next_view(), true);
    const T* next = contribution.data();
    total.for_each([&](T& element) { element = static_cast<T>(operation(std::as_const(element), *next++)); });
    total.write_back();
  }

  static constexpr handler entry{handler::expected_mark, run,           type_of<Operator>,
                                 type_of<combination>,   __BASE_FILE__, opaque_callable<Operator>};
  static inline const handler_registration registration{entry};
};

/// The runtime gives the contribution as plain bytes, so its shape comes with the arguments.
template <class P>
class reduction_binding : public view_binding<P> {
  using traits = typename view_binding<P>::traits;
  using element = typename traits::element;

 public:
  template <class Argument>
  static constexpr bool check() {
    using operation = decltype(std::remove_cvref_t<Argument>::operation);
    using given = typename std::remove_cvref_t<Argument>::element;
    if constexpr (!std::is_invocable_v<operation&, const given&, const given&>) {
      static_assert(never<P>, "ferry: the operator of a reduction takes two elements, and returns one.");
      return false;
    } else {
      return check_callable<operation>() && check_operator<operation, given>() &&
             view_binding<P>::template check<Argument>();
    }
  }

  template <class T, std::size_t Rank, class Operator>
  static void send(outgoing_task& task, const reduction_use<T, Rank, Operator>& used) {
    view_binding<P>::send(task, used);
    task.message.put(&used.identity, sizeof(T));
    traits::write_shape(task.message, used.part);
    static_cast<void>(&combination<T, Operator>::registration);
    memory_writer state;
    write_callable(state, used.operation);
    task.combiners.push_back({{&combination<T, Operator>::entry, code_of(used.operation)}, state.take()});
  }

  reduction_binding(incoming_task& task) : view_binding<P>(filled_view(task)) {}

 private:
  static typename view_binding<P>::view filled_view(incoming_task& task) {
    const task_view& bytes = task.next_view();
    const auto identity = from_bytes<element>(task.arguments.take(sizeof(element)));
    const elements_on_cpu<element> contribution(bytes, false);
    contribution.for_each([&identity](element& each) { each = identity; });
    contribution.write_back();
    return traits::make_packed(bytes, task.arguments);
  }
};

/// A struct with spans or tiles, from `ferry::fields`: a binding for each field.
template <class P, class... Bindings>
class struct_binding {
 public:
  template <class Argument>
  static constexpr bool check() {
    return check_takes_copy<P>() && check_each(typename std::remove_cvref_t<Argument>::types{});
  }

  template <class Pack>
  static void send(outgoing_task& task, const Pack& pack) {
    pack.apply([&task](auto&... each) { (Bindings::send(task, each), ...); });
  }

  struct_binding(incoming_task& task) : fields_(std::in_place, once_for<Bindings>(task)...) {}

  auto get() {
    return fields_.apply([](auto&... each) { return build_struct<std::remove_cvref_t<P>>(each.get()...); });
  }

 private:
  template <class... Held>
  static constexpr bool check_each(type_list<Held...> /*arguments*/) {
    return (Bindings::template check<const Held&>() && ...);
  }

  field_pack<Bindings...> fields_;
};

/// How many slices of arrays an argument has.
template <class Argument>
inline constexpr std::size_t slices_in = task_use<Argument> ? 1 : 0;
template <class... Held>
inline constexpr std::size_t slices_in<field_pack<Held...>> =
    (std::size_t{0} + ... + slices_in<std::remove_cvref_t<Held>>);

template <class Struct, class Argument>
concept fills_views = fields_argument<Argument> && count_to_fill<Struct>() == count_of(typename Argument::types{}) &&
                      (views_in<Struct>().of_calls || views_in<Struct>().of_tasks);

template <class P, class Argument>
auto choose_binding();

template <class P, class... Fields, class... Held>
auto bind_each_field(type_list<Fields...> /*fields*/, type_list<Held...> /*arguments*/) {
  return std::type_identity<struct_binding<P, typename decltype(choose_binding<Fields, Held>())::type...>>();
}

template <class P, class Argument>
auto choose_binding() {
  using declared = std::remove_cvref_t<P>;
  if constexpr (fills_views<declared, std::remove_cvref_t<Argument>>) {
    return bind_each_field<P>(fields_to_fill<declared>{}, typename std::remove_cvref_t<Argument>::types{});
  } else if constexpr (!task_use<Argument>) {
    return std::type_identity<value_binding<P>>();
  } else if constexpr (std::remove_cvref_t<Argument>::mode == use_mode::reduction) {
    return std::type_identity<reduction_binding<P>>();
  } else {
    return std::type_identity<view_binding<P>>();
  }
}

template <class P, class Argument>
using binding_for = typename decltype(choose_binding<P, Argument>())::type;

}  // namespace ferry::detail
