// The untyped side of <ferry/graph.hpp> and <ferry/array.hpp>.
#include "base/text.hpp"
#include "call/service.hpp"
#include "task/graph_access.hpp"
#include "task/owner/graph_state.hpp"
#include "task/service.hpp"

namespace ferry::detail {
namespace {

/// Throws `ferry::error` if the graph cannot be used.
graph_lock lock_open(graph_holder* graph) {
  if (graph == nullptr) throw make_error("a graph was used after it had been moved from");
  return graph_lock(*graph->state, graph_lock::if_ended::refuse);
}

std::string describe_extents(const array_part& part) {
  std::vector<std::size_t> extents;
  extents.reserve(part.axes.size());
  for (const index_interval& axis : part.axes) extents.push_back(axis.size());
  return describe_numbers(extents);
}

}  // namespace

graph_holder* open_graph(const std::vector<target>& targets, const graph_options& settings) {
  if (settings.max_pending == 0) throw make_error("graph_options::max_pending is 0. Use 1 or more");
  runtime_context& runtime = runtime_context::current();
  auto& service = runtime.get<task_service>();
  std::unique_lock lock(runtime_lock);
  runtime.get<call_service>().has_sent_tasks = true;
  std::shared_ptr<const machine_profile> profile = service.profile;
  lock.unlock();
  if (!profile) {
    profile = std::make_shared<machine_profile>(read_profile(runtime.settings.profile));
    const runtime_guard relocked(runtime_lock);
    service.profile = profile;
  }
  machine described = describe_machine(runtime.peers, targets, settings, *profile);
  const bool checks_all = runtime.settings.check == check_mode::all;
  const std::lock_guard planning(planning_lock);
  return new graph_holder{std::make_shared<graph_state>(service.owner, std::move(described), settings, checks_all)};
}

void close_graph(graph_holder* graph) noexcept {
  if (graph == nullptr) return;
  const std::unique_ptr<graph_holder> deleted_after_unlocking(graph);
  graph_lock(*graph->state)->close();
}

shared_handle make_array(graph_holder* graph, std::string_view name, std::span<const std::size_t> extents,
                         std::size_t element_size, bool isa_dependent) {
  return lock_open(graph)->make_array(name, box::of_extents(extents), element_size, isa_dependent);
}

void throw_bad_array_slice(const array_part& of, std::span<const std::size_t> offsets,
                           std::span<const std::size_t> counts) {
  throw make_error("a slice of ", describe_numbers(counts), " elements at offset ", describe_numbers(offsets),
                   " is out of range: there are ", describe_extents(of), ". The arguments are slice(offset, count)");
}

void throw_bad_array_range(const array_part& of, std::span<const index_interval> indices) {
  throw make_error("the slice ", describe_box("", box(indices)), " is out of range: there are ", describe_extents(of),
                   " elements. Indices count from 0, in a slice too");
}

completion* submit_task(graph_holder* graph, const task_options& settings, const outgoing_task& task) {
  return lock_open(graph)->submit(settings, task);
}

completion* submit_loop(graph_holder* graph, const outgoing_loop& loop) { return lock_open(graph)->submit(loop); }

shared_handle borrow_array(graph_holder* graph, const array_part& part, placed_view& lent) {
  return lock_open(graph)->borrow(part, lent);
}

bytes_view result_of_task(const completion& done) noexcept {
  return static_cast<const task_result&>(done).value.view();
}

void write_array(graph_holder* graph, const array_part& part, bytes_view values, std::size_t count) {
  check_readable(values);
  lock_open(graph)->write(part, values, count);
}

void read_array(graph_holder* graph, const array_part& part, std::span<std::byte> values, std::size_t count) {
  check_readable(values);
  lock_open(graph)->read(part, values, count);
}

graph_holder graph_of(const array_part& part) {
  const std::lock_guard planning(planning_lock);
  return {graph_state::of(part).shared_from_this()};
}

const machine& machine_of(graph_holder* graph) { return lock_open(graph)->described(); }

void await_tasks(graph_holder* graph) { lock_open(graph)->await_tasks(); }

}  // namespace ferry::detail

void ferry::graph::wait() { detail::lock_open(holder_)->wait(); }

std::string ferry::graph::dot() const { return detail::lock_open(holder_)->dot(); }
