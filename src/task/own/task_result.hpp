#pragma once

#include "task/own/graph_state.hpp"

namespace ferry::detail {

/// The state behind a task's future.
class task_result final : public completion {
 public:
  task_result(graph_state& graph, step_ref task) noexcept : graph_(graph), task_(task) {}

  /// If it still has its failure, `get` has thrown that.
  ~task_result() override;

  void request_cancellation() override { graph_.cancel(task_); }

  byte_buffer value;
  shared_failure why;

 private:
  void on_error_dropped() noexcept override { why = nullptr; }  // The graph reports it.

  graph_state& graph_;  ///< Valid until it is done.
  step_ref task_;
};

}  // namespace ferry::detail
