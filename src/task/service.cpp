#include "task/service.hpp"

#include "offload/engine.hpp"
#include "task/own/graph_state.hpp"

namespace ferry::detail {

std::unique_ptr<task_layer> start_task_layer(engine& runtime) { return std::make_unique<task_service>(runtime); }

task_service::~task_service() {
  for (const auto& [number, graph] : graphs_) graph->outlive_runtime();
}

std::uint32_t task_service::enrol(graph_state& graph) {
  graphs_.emplace(++last_graph_, &graph);
  return last_graph_;
}

void task_service::keep_helper_awake() noexcept {
  if (!std::exchange(helper_is_looking_, true)) runtime.net.hurry();
}

void task_service::on_message(int source, const header& head, reader& in) {
  const auto owner = static_cast<int>(head.request);
  if (head.request >= index(runtime.peers.size())) throw_corrupt("it names no process");
  switch (static_cast<task_message>(head.flags)) {
    case task_message::orders:
      return steps_.on_orders(source, in);
    case task_message::reports:
      return on_reports(source, in);
    case task_message::signal:
      return steps_.on_signal(owner, take_record<edge>(in));
    case task_message::parcel:
      return steps_.on_parcel(source, owner, in);
    default:
      throw_corrupt("it is of no known kind");
  }
}

void task_service::on_reports(int source, reader& in) {
  const double present = graph_state::clock();
  graph_state* graph = nullptr;
  while (in.remaining() != 0) {
    const auto report = take_record<step_report>(in);
    if (graph == nullptr || graph->number() != report.graph) {
      if (graph != nullptr) graph->follow_reports(present);
      const auto found = graphs_.find(report.graph);
      if (found == graphs_.end()) throw_corrupt("it reports to no graph");
      graph = found->second;
    }
    graph->on_report(source, report, {in.take(report.size), report.size}, present);
  }
  if (graph != nullptr) graph->follow_reports(present);
}

void task_service::on_loss(int rank) {
  steps_.on_loss(rank);
  for (const auto& [number, graph] : graphs_) graph->on_loss(rank);
}

duration task_service::tend() {
  for (const auto& [number, graph] : graphs_) {
    if (graph->has_pending_steps()) graph->follow_reports(graph_state::clock());
  }
  helper_is_looking_ = awaits_news();
  return steps_.tend();
}

bool task_service::awaits_news() const noexcept {
  return std::any_of(graphs_.begin(), graphs_.end(),
                     [](const auto& entry) { return entry.second->has_pending_steps(); });
}

std::vector<std::string> task_service::describe_pending() const {
  std::vector<std::string> lines;
  for (const auto& [number, graph] : graphs_) graph->describe_pending(lines);
  return lines;
}

void task_service::stop() {
  late_writer.stop();
  steps_.stop();
}

}  // namespace ferry::detail
