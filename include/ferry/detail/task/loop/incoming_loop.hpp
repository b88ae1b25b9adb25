// What the compiled runtime asks of the typed code of a graph's loop.
#pragma once

#include <ferry/detail/device/kernel_site.hpp>
#include <ferry/detail/task/loop/accumulation.hpp>
#include <ferry/detail/task/loop/element_access.hpp>
#include <ferry/detail/task/task_messages.hpp>

#include <cstddef>
#include <cstdint>
#include <span>

namespace ferry::detail {

class run_checker;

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
    run_in_place,  ///< Its accumulators need not ask whose an element is. Not for a reduction.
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
