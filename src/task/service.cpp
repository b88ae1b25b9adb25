#include "task/service.hpp"

#include "call/service.hpp"
#include "memory/service.hpp"
#include "runtime/errors/uncollected.hpp"
#include "task/own/graph_state.hpp"

namespace ferry::detail {

task_service::task_service(runtime_context& of) : runtime(of), orders(of), steps_(of) {
  const auto checked = [this](int owner) {
    if (index(owner) >= index(runtime.peers.size())) throw_corrupt("it names no process");
    return owner;
  };
  runtime.services.on<task_orders>(
      [this](int source, task_orders /*head*/, reader& in) { steps_.on_orders(source, in); });
  runtime.services.on<task_reports>(&task_service::on_reports, this);
  runtime.services.on<task_signals>([=, this](int /*source*/, task_signals head, reader& in) {
    while (in.remaining() != 0) steps_.on_signal(checked(head.owner), take_record<edge>(in));
  });
}

void task_service::on_runtime_end() {
  for (const auto& [number, graph] : graphs_) graph->outlive_runtime();
}

std::uint32_t task_service::enrol(graph_state& graph) {
  runtime.get<call_service>().has_sent_tasks = true;
  graphs_.emplace(++last_graph_, &graph);
  return last_graph_;
}

void task_service::send_or_keep_orders(bool is_short, double present) {
  constexpr double burst_gap = 10e-6;
  const bool continues_burst = present - std::exchange(last_submission_, present) < burst_gap;
  if (!is_short || !continues_burst || !orders.may_keep_back()) orders.send_all();
}

void task_service::wake_helper() noexcept { runtime.messages.wake_progress_thread(); }

void task_service::on_reports(int source, task_reports /*head*/, reader& in) {
  const double present = graph_state::clock();
  has_had_news_ = true;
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
  if (!graphs_.empty()) note_collected(mark_of_loss(rank, loss_extent::process));  // They name what they have lost.
  for (const auto& [number, graph] : graphs_) graph->on_loss(rank);
}

duration task_service::progress() {
  constexpr nap_policy naps{1ms, 10ms};
  for (const auto& [number, graph] : graphs_) {
    if (graph->has_pending_steps()) graph->follow_reports(graph_state::clock());
  }
  if (std::exchange(has_had_news_, false)) last_news_ = now();
  duration nap = naps.after(now() - last_news_);
  helper_is_near_ = nap == naps.shortest;
  if (!helper_is_near_ && !awaits_news()) nap = duration::max();
  return std::min(nap, steps_.progress());
}

bool task_service::awaits_news() const noexcept {
  return std::any_of(graphs_.begin(), graphs_.end(),
                     [](const auto& entry) { return entry.second->has_pending_steps(); });
}

void task_service::describe_pending(std::vector<std::string>& lines) const {
  for (const auto& [number, graph] : graphs_) graph->describe_pending(lines);
}

void task_service::stop() { late_writer.stop(); }

}  // namespace ferry::detail
