// The untyped side of <ferry/graph.hpp> and <ferry/array.hpp>.
#include "base/text.hpp"
#include "call/service.hpp"
#include "memory/service.hpp"
#include "task/own/graph_state.hpp"
#include "task/own/task_result.hpp"

namespace ferry::detail {
namespace {

/// Holds the runtime's lock, for a graph that can be used.
class open_graph_lock {
 public:
  explicit open_graph_lock(graph_holder* graph) : graph_(graph) {
    stop_here_if_exiting();
    if (graph_ == nullptr) throw make_error("a graph was used after it had been moved from");
    graph_->state->check_open();
  }

  graph_state* operator->() const noexcept { return graph_->state.get(); }

 private:
  runtime_guard lock_{runtime_lock};
  graph_holder* graph_;
};

task_service& running_service() {
  runtime_context& runtime = runtime_context::current();
  const runtime_guard lock(runtime_lock);
  return runtime.get<task_service>();
}

std::shared_ptr<const machine_profile> profile_of(task_service& service) {
  std::unique_lock lock(runtime_lock);
  if (service.profile) return service.profile;
  lock.unlock();
  const std::string& path = service.runtime.settings.profile;
  auto read = path.empty() ? std::make_shared<machine_profile>() : std::make_shared<machine_profile>(path);
  lock.lock();
  return service.profile = std::move(read);
}

}  // namespace

graph_holder* open_graph(const std::vector<target>& targets, const graph_options& settings) {
  if (settings.max_pending == 0) throw make_error("graph_options::max_pending is 0. Use 1 or more");
  task_service& service = running_service();
  surveyed_machine machine = survey(service.runtime.peers, targets, settings, *profile_of(service));
  const runtime_guard lock(runtime_lock);
  return new graph_holder{std::make_shared<graph_state>(service, std::move(machine), settings)};
}

void close_graph(graph_holder* graph) noexcept {
  if (graph == nullptr) return;
  const std::unique_ptr<graph_holder> deleted_after_unlocking(graph);
  const runtime_guard lock(runtime_lock);
  if (runtime_context::if_running() == nullptr) graph->state->outlive_runtime();  // As in a forked child.
  graph->state->close();
}

array_part make_array(graph_holder* graph, std::string_view name, std::size_t rank, const point& extents,
                      std::size_t element_size, bool isa_dependent) {
  return open_graph_lock(graph)->make_array(name, rank, extents, element_size, isa_dependent);
}

array_state::~array_state() {
  const runtime_guard lock(runtime_lock);
  if (runtime_context::if_running() != nullptr) graph->drop(record);
}

void throw_bad_array_slice(const array_part& of, std::size_t rank, const point& offsets, const point& counts) {
  const point extents{of.where.extent(0), of.where.extent(1), of.where.extent(2)};
  throw make_error("a slice of ", describe_point(rank, counts), " elements at offset ", describe_point(rank, offsets),
                   " is out of range: there are ", describe_point(rank, extents),
                   ". The arguments are slice(offset, count)");
}

completion* submit_task(graph_holder* graph, const task_options& settings, const outgoing_task& task) {
  return open_graph_lock(graph)->submit(settings, task);
}

bytes_view result_of_task(const completion& done) noexcept {
  return static_cast<const task_result&>(done).value.view();
}

void write_array(graph_holder* graph, const array_part& part, bytes_view values, std::size_t count) {
  check_readable(values);
  open_graph_lock(graph)->write(part, values, count);
}

void read_array(graph_holder* graph, const array_part& part, std::span<std::byte> values, std::size_t count) {
  check_readable(values);
  open_graph_lock(graph)->read(part, values, count);
}

}  // namespace ferry::detail

void ferry::graph::wait() { detail::open_graph_lock(holder_)->wait(); }

std::string ferry::graph::dot() const { return detail::open_graph_lock(holder_)->dot(); }
