// Where the typed code of a graph's loop meets the compiled runtime.
#pragma once

#include <ferry/detail/device/kernel_site.hpp>
#include <ferry/detail/task/loop/accumulation.hpp>
#include <ferry/detail/task/loop/element_access.hpp>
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
  index,  ///< It gives another footprint its indices, and the kernel has no view of it.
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

/// An array where a part of a loop runs. Its element 0 would be `offset` elements from `data`.
struct placed_view {
  std::byte* data = nullptr;
  std::ptrdiff_t offset = 0;
  view_layout<box::max_rank> layout{};
  accumulation_rules rules{};
  element_layout (*fields)() = nullptr;  ///< The typed code sets it for `out`.
};

/// Waits for the array, and lends it until the result is dropped.
shared_handle borrow_array(graph_holder* graph, const array_part& part, placed_view& lent);

/// Checks one run of one part. `begin_index` and `end_index` are needed only while it `follows_indices`.
/// All but `start` may throw `ferry::error`.
class run_checker {
 public:
  virtual void start() = 0;
  virtual void begin_index() = 0;
  virtual void end_index() = 0;
  virtual void finish() = 0;

  std::size_t index[box::max_rank]{};
  bool follows_indices = false;

 protected:
  ~run_checker() = default;
};

/// Combines the values of a reduction in a tree that depends only on its range.
class reduction_tree {
 public:
  /// Sets `left` to what `operation` gives for it and `right`. They need not be aligned.
  using combiner = void (*)(const void* operation, std::byte* left, const std::byte* right);

  /// Room for the value of each leaf of the part, row by row.
  virtual std::span<std::byte> leaf_values() = 0;
  /// Combines what it has, as far as it can.
  virtual void fold(combiner combine, const void* operation) = 0;

  std::size_t grain[box::max_rank]{};  ///< The extents of a leaf. Leaves start at multiples of them.

 protected:
  ~reduction_tree() = default;
};

/// Gathers or scatters elements on a device: `packed[i]` is `block[positions[i]]`.
struct element_copy {
  std::byte* block;
  std::byte* packed;
  const std::uint64_t* positions;
  std::size_t count;
  std::size_t element_size;
  bool gathers;
};

using element_copier = void (*)(const element_copy& wanted);

/// One thing that the runtime asks of a loop's typed code.
class incoming_loop : public incoming_call {
 public:
  enum class request : std::uint8_t {
    run,
    run_checked,
    run_on_device,
    fold,      ///< Only the values that are in the tree.
    describe,  ///< Only set `copier`.
  };

  incoming_loop(request asked, bytes_view values, const kernel_site& named) noexcept
      : incoming_call(nullptr, values, 0, nullptr, false), wanted(asked), site(named) {}

  placed_view& next_view() noexcept { return *views++; }
  const std::byte* next_reduced_value() noexcept { return (reduced_values++)->data(); }

  request wanted;
  const kernel_site& site;
  const box* indices = nullptr;
  bool is_serial = false;  ///< One thread must run the indices, in their order.
  placed_view* views = nullptr;
  const bytes_view* reduced_values = nullptr;
  run_checker* checker = nullptr;
  reduction_tree* tree = nullptr;
  element_copier copier = nullptr;
};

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

template <std::size_t Rank>
view_layout<Rank> layout_in(const placed_view& placed) noexcept {
  view_layout<Rank> layout{};
  for (std::size_t d = 0; d < Rank; ++d) {
    layout.extents[d] = placed.layout.extents[d];
    layout.strides[d] = placed.layout.strides[d];
  }
  layout.checker = placed.layout.checker;
  return layout;
}

}  // namespace ferry::detail
