#pragma once

#include <ferry/array.hpp>
#include <ferry/borrowed.hpp>
#include <ferry/detail/task/loop/loop_invocation.hpp>
#include <ferry/detail/task/task_invocation.hpp>
#include <ferry/footprints.hpp>
#include <ferry/future.hpp>
#include <ferry/range.hpp>
#include <ferry/target.hpp>
#include <ferry/view.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ferry {
namespace detail {

/// Files are a layer above graphs, so <ferry/files.hpp> has the specialisation that loads.
template <class Array>
struct array_loader {
  static_assert(never<Array>, "ferry: graph.load needs <ferry/files.hpp>. Include that, or <ferry/ferry.hpp>.");
};

/// The type of the elements of a contiguous range.
template <class Values>
using value_of = typename decltype(std::span(std::declval<const Values&>()))::value_type;

/// A contiguous range of `T`s, or of anything if that is void.
template <class Values, class T>
concept values_of_type =
    requires { typename value_of<Values>; } && (std::is_void_v<T> || std::same_as<T, value_of<Values>>);

}  // namespace detail

/// Settings of a graph.
struct graph_options {
  /// `submit` waits while this many tasks are pending.
  std::size_t max_pending = 16'384;

  /// The bytes of each GPU that the graph may fill before it evicts. 0 is four fifths of the device.
  std::size_t device_memory = 0;

  /// Remembers every task and dependency, for `dot()`.
  bool keep_history = false;
};

/// Settings of one task.
struct task_options {
  /// Runs it there, which must be one of the graph's targets. By default it runs where it would finish first.
  ferry::target target{};

  /// Among tasks that are ready, those with a higher one start first.
  int priority = 0;

  /// For errors, traces and `dot()`. By default that of its function.
  std::string name{};
};

/// Runs tasks and loops on its targets, with the result of running them one by one in the order submitted. It derives
/// their order from what each reads and writes, places them, and moves the data. Move-only. Any thread of any process
/// can make and use one, in a task too, and it goes on while that thread does other things.
///
/// A task that fails poisons what it writes: readers fail with its error, until an `out` or a `write` replaces the
/// data.
class graph {
 public:
  /// Over `targets()`.
  graph() : graph(ferry::targets()) {}

  /// Over those, of any kinds. Throws `ferry::error` if there are none.
  explicit graph(const std::vector<target>& targets, const graph_options& settings = {})
      : holder_(detail::open_graph(targets, settings)) {}

  graph(graph&& other) noexcept : holder_(std::exchange(other.holder_, nullptr)) {}
  graph& operator=(graph&& other) noexcept {
    graph taken(std::move(other));
    std::swap(holder_, taken.holder_);
    return *this;
  }

  /// Waits for its tasks, and frees its arrays. An error that nobody collected is printed, and fails the job.
  ~graph() { detail::close_graph(holder_); }

  /// A zeroed array with 1 to 6 extents, the last of which is contiguous. The name is for errors and traces.
  /// One that is made anew in each step of a program, for loops, gets the memory and the plans of the last.
  /// Throws `ferry::error` if the graph's nodes could not hold it.
  template <class T, std::integral... Extents>
  ferry::array<T, sizeof...(Extents)> array(std::string_view name, Extents... extents) {
    return make<T, sizeof...(Extents)>(name, {static_cast<std::size_t>(extents)...});
  }

  template <class T, std::integral... Extents>
  ferry::array<T, sizeof...(Extents)> array(Extents... extents) {
    return array<T>(std::string_view(), extents...);
  }

  // These take a `shape`, or `{rows, columns}` and so on, as loops do.
  template <class T, std::size_t Rank>
  ferry::array<T, Rank> array(std::string_view name, const shape<Rank>& extents) {
    std::array<std::size_t, Rank> each{};
    for (std::size_t d = 0; d < Rank; ++d) each[d] = extents.extent(d);
    return make<T>(name, each);
  }
  template <class T, std::size_t Rank>
  ferry::array<T, Rank> array(std::string_view name, const detail::any_integer (&extents)[Rank]) {
    return array<T>(name, detail::shape_of(extents));
  }
  template <class T, std::size_t Rank>
  ferry::array<T, Rank> array(const shape<Rank>& extents) {
    return array<T>(std::string_view(), extents);
  }
  template <class T, std::size_t Rank>
  ferry::array<T, Rank> array(const detail::any_integer (&extents)[Rank]) {
    return array<T>(std::string_view(), extents);
  }

  /// An array of one dimension with a copy of a contiguous range, such as a `std::vector`. `T` need not be given.
  template <class T = void, detail::values_of_type<T> Values>
  ferry::array<detail::value_of<Values>> array(std::string_view name, const Values& values) {
    const std::span<const detail::value_of<Values>> elements(values);
    auto made = array<detail::value_of<Values>>(name, elements.size());
    write(made, elements);
    return made;
  }

  template <class T = void, detail::values_of_type<T> Values>
    requires(!std::convertible_to<const Values&, std::string_view>)
  ferry::array<detail::value_of<Values>> array(const Values& values) {
    return array(std::string_view(), values);
  }

  /// A new array with the extents and elements of a .npy file, read after the tasks and loops so far. The file must
  /// hold `T`s, and have `Rank` dimensions. Needs <ferry/files.hpp>.
  template <class T, std::size_t Rank = 1>
  ferry::array<T, Rank> load(const std::string& path) {
    return detail::array_loader<ferry::array<T, Rank>>::load(holder_, path);
  }

  /// The same for a dataset of an HDF5 file.
  template <class T, std::size_t Rank = 1>
  ferry::array<T, Rank> load(const std::string& path, const std::string& dataset) {
    return detail::array_loader<ferry::array<T, Rank>>::load(holder_, path, dataset);
  }

  /// Adds the task `function(arguments...)`, and returns a future of its result, which may be dropped. `in`, `out`,
  /// `inout` and `reduction` arguments fill spans and tiles. The function and any other argument cross as in a call.
  ///
  /// Throws `ferry::error` if two of its slices overlap and either is written, or if none of the targets could run it.
  template <class F, class... Arguments>
  auto submit(const task_options& settings, F&& function, Arguments&&... arguments) {
    const std::decay_t<F>& callable = function;
    return detail::submit_callables(holder_, settings, detail::callables_in(callable),
                                    std::forward<Arguments>(arguments)...);
  }

  template <class F, class... Arguments>
    requires(!std::same_as<std::decay_t<F>, task_options>)
  auto submit(F&& function, Arguments&&... arguments) {
    return submit(task_options{}, function, std::forward<Arguments>(arguments)...);
  }

  /// Adds a loop that calls `kernel(i..., arguments...)` for each index of a count, a shape or a range, and returns a
  /// future that may be dropped. The graph cuts the indices among its targets, and moves their data.
  ///
  /// The kernel is `fn<f>` or a function object. An array, or a footprint of one, fills a `view` or an `accumulator`.
  /// The future of a `parallel_reduce` of this graph stands for its value. Any other argument crosses as in a call.
  ///
  /// Throws `ferry::error` if a footprint reaches outside its array, or none of the targets could run it.
  template <class Launcher = detail::device_launcher, detail::count_shape_or_range Indices, class Kernel,
            class... Arguments>
  future<void> parallel_for(const Indices& indices, const Kernel& kernel, const Arguments&... arguments) {
    return detail::submit_for<Launcher>(holder_, detail::as_indices(indices), kernel, arguments...);
  }

  /// The same, and folds the kernel's values in the order of their indices, with an associative `operation` whose
  /// identity is `identity`. On targets of one kind, the result has the same bits however many there are.
  template <class Launcher = detail::device_launcher, detail::count_shape_or_range Indices, class T, class Operator,
            class Kernel, class... Arguments>
  future<T> parallel_reduce(const Indices& indices, const T& identity, const Operator& operation, const Kernel& kernel,
                            const Arguments&... arguments) {
    return detail::submit_reduce<Launcher>(holder_, detail::as_indices(indices), identity, operation, kernel,
                                           arguments...);
  }

  // These let braces, such as `{rows, columns}`, stand for a shape.

  template <class Launcher = detail::device_launcher, std::size_t Rank, class Kernel, class... Arguments>
  future<void> parallel_for(const detail::any_integer (&extents)[Rank], const Kernel& kernel,
                            const Arguments&... arguments) {
    return parallel_for<Launcher>(detail::shape_of(extents), kernel, arguments...);
  }

  template <class Launcher = detail::device_launcher, std::size_t Rank, class T, class Operator, class Kernel,
            class... Arguments>
  future<T> parallel_reduce(const detail::any_integer (&extents)[Rank], const T& identity, const Operator& operation,
                            const Kernel& kernel, const Arguments&... arguments) {
    return parallel_reduce<Launcher>(detail::shape_of(extents), identity, operation, kernel, arguments...);
  }

  /// Waits for the tasks and loops that use the elements, and lends them to the caller, in place. Until the result is
  /// destroyed, a task or a loop that would use them throws `ferry::error`. Throws any poison.
  template <class T, std::size_t Rank>
  [[nodiscard]] borrowed<T, Rank> borrow(const ferry::array<T, Rank>& part) {
    detail::placed_view lent;
    detail::shared_handle loan = detail::borrow_array(holder_, detail::array_access::part_of(part), lent);
    T* const origin = reinterpret_cast<T*>(lent.data) + (part.size() != 0 ? lent.offset : 0);
    return {detail::view_access::make(origin, detail::layout_in<Rank>(lent)), std::move(loan)};
  }

  /// Sets the elements, row by row, after the tasks so far. `values` is not needed once this returns.
  /// Throws `ferry::error` if the sizes differ.
  template <class T, std::size_t Rank>
  void write(const ferry::array<T, Rank>& part, std::span<const std::type_identity_t<T>> values) {
    detail::write_array(holder_, detail::array_access::part_of(part), std::as_bytes(values), values.size());
  }

  template <class T, std::size_t Rank>
  void write(const ferry::array<T, Rank>& part, std::initializer_list<std::type_identity_t<T>> values) {
    write(part, std::span(values.begin(), values.size()));
  }

  /// Gets the elements, row by row. It waits only for the tasks that write them, and throws any poison.
  template <class T, std::size_t Rank>
  void read(const ferry::array<T, Rank>& part, std::span<std::type_identity_t<T>> values) {
    detail::read_array(holder_, detail::array_access::part_of(part), std::as_writable_bytes(values), values.size());
  }

  template <class T, std::size_t Rank>
  std::vector<T> read(const ferry::array<T, Rank>& part) {
    static_assert(!std::is_same_v<T, bool>,
                  "ferry: a std::vector<bool> holds bits. Use read(part, values), with a span.");
    std::vector<T> values(part.size());
    read(part, values);
    return values;
  }

  /// Waits for all tasks and loops so far, then throws the first error that nobody has collected, if there is one.
  void wait();

  /// The tasks so far and their dependencies, for Graphviz. Throws `ferry::error` without `keep_history`.
  [[nodiscard]] std::string dot() const;

 private:
  template <class T, std::size_t Rank>
  ferry::array<T, Rank> make(std::string_view name, const std::array<std::size_t, Rank>& extents) {
    static_assert(sizeof(ferry::array<T, Rank>) != 0);  // Has it say first what it cannot be.
    const bool isa_dependent = detail::layout_of<T>().isa_dependent;
    return detail::array_access::make<T>(detail::make_array(holder_, name, extents, sizeof(T), isa_dependent), extents);
  }

  detail::graph_holder* holder_;
};

}  // namespace ferry
