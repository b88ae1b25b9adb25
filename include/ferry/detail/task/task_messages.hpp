// Where the typed code of a task meets the compiled runtime.
#pragma once

#include <ferry/array.hpp>
#include <ferry/detail/call/call_messages.hpp>
#include <ferry/detail/task/element_fields.hpp>
#include <ferry/device.hpp>

#include <array>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

namespace ferry {
struct graph_options;
struct task_options;
}  // namespace ferry

namespace ferry::detail {

/// What runs a task on one kind of device.
struct task_function {
  callable_ref callable;         ///< Empty if it cannot run there.
  std::size_t state_offset = 0;  ///< Of the callable's own state, after the end of the arguments.
};

using task_functions = std::array<task_function, device_kinds>;

struct task_slice {
  array_part part;
  use_mode mode;
  bool must_be_contiguous;
};

/// The task that folds a contribution into its array. It takes the array's slice, and then the contribution.
struct combining_task {
  callable_ref callable;
  byte_buffer state;
};

class task_writer final : public writer {
 public:
  void add_use(const buffer_use& use) override { global_uses.push_back(use); }

  std::vector<buffer_use> global_uses;
};

struct outgoing_task {
  explicit outgoing_task(task_slice* room) noexcept : slices(room) {}

  task_functions functions;
  task_writer message;  ///< The arguments, then the states.
  task_slice* slices;
  std::size_t slice_count = 0;
  std::vector<combining_task> combiners;  ///< One for each reduction, in order.
};

/// `count` places, which lie `pitch` bytes apart.
struct view_axis {
  std::size_t count;
  std::size_t pitch;
};

/// A slice in the memory of the target that runs the task: a row of `width` bytes for each combination of one place on
/// each axis. It may lack the slice's first axes, as far as their extents are 1.
struct task_view {
  /// In bytes.
  [[nodiscard]] std::size_t size() const noexcept {
    std::size_t bytes = width;
    for (const view_axis& axis : axes) bytes *= axis.count;
    return bytes;
  }

  /// Calls `visit(first_byte)` for each row in turn. The view must not be empty.
  template <class Visitor>
  void for_each_row(const Visitor& visit) const {
    if (axes.empty()) return visit(data);
    for (std::size_t i = 0; i < axes[0].count; ++i) {
      task_view{data + i * axes[0].pitch, width, axes.subspan(1)}.for_each_row(visit);
    }
  }

  std::byte* data;
  std::size_t width;
  std::span<const view_axis> axes{};  ///< The outermost first.
};

class out_check;

class incoming_task : public incoming_call {
 public:
  incoming_task(bytes_view message, code_pointer function, std::size_t state_offset,
                std::span<const task_view> views) noexcept
      : incoming_call(nullptr, message, 0, function, true), state_offset_(state_offset), views_(views) {}

  const task_view& next_view() {
    if (views_.empty()) throw_corrupt("a task has too few slices");
    return *std::exchange(views_, views_.subspan(1)).data();
  }

  /// The same for a view that the function is given. If it is an `out` slice that is checked, this marks its elements.
  template <class T>
  const task_view& next_view_of() {
    const task_view& view = next_view();
    if (check != nullptr) [[unlikely]] {
      mark_if_checked(view, layout_of_element<T>);
    }
    return view;
  }

  /// After the arguments.
  void skip_to_state() { arguments.take(state_offset_); }

  memory_writer result;
  out_check* check = nullptr;  ///< Set in a function's first runs.

 private:
  void mark_if_checked(const task_view& view, element_layout (*layout)());

  std::size_t state_offset_;
  std::span<const task_view> views_;
};

/// Copies between a view on the target that runs the task, and its packed form on the CPU.
void fetch_view(const task_view& from, std::byte* to);
void store_view(const std::byte* from, const task_view& to);

/// What a graph's handle points to.
struct graph_holder;

graph_holder* open_graph(const std::vector<target>& targets, const graph_options& settings);
void close_graph(graph_holder* graph) noexcept;

shared_handle make_array(graph_holder* graph, std::string_view name, std::span<const std::size_t> extents,
                         std::size_t element_size, bool isa_dependent);

/// The result is in `result_of_task`, once the completion is done with no error.
completion* submit_task(graph_holder* graph, const task_options& settings, const outgoing_task& task);
bytes_view result_of_task(const completion& done) noexcept;

void write_array(graph_holder* graph, const array_part& part, bytes_view values, std::size_t count);
void read_array(graph_holder* graph, const array_part& part, std::span<std::byte> values, std::size_t count);

}  // namespace ferry::detail
