#pragma once

#include "base/work_queue.hpp"
#include "runtime/context.hpp"
#include "task/own/order_book.hpp"
#include "task/own/profile.hpp"
#include "task/plan/step_table.hpp"
#include "task/run/executor.hpp"

#include <map>
#include <optional>

namespace ferry::detail {

class graph_state;

/// A process's part in graphs: it owns some (`own/`), whose planners (`plan/`) send steps to any process, and it runs
/// the steps that it is sent (`run/`). Needs the runtime's lock.
class task_service final : public service {
 public:
  explicit task_service(runtime_context& of);

  /// Returns the graph's number.
  std::uint32_t enrol(graph_state& graph);
  void strike_off(std::uint32_t graph) { graphs_.erase(graph); }

  /// After a submission. The orders for a burst of short tasks leave together: when there are many, when any thread
  /// waits, or after a millisecond.
  void send_or_keep_orders(bool is_short, double present);

  /// Has the progress thread look for reports and kept orders soon, since nobody else may.
  void keep_helper_near() noexcept {
    has_had_news_ = true;
    if (!std::exchange(helper_is_near_, true)) wake_helper();
  }

  void on_loss(int rank) override;
  duration progress() override;
  void flush() override { orders.send_all(); }
  [[nodiscard]] bool idle() const noexcept override { return !awaits_news() && steps_.idle(); }
  void describe_pending(std::vector<std::string>& lines) const override;
  void stop() override;
  void on_runtime_end() override;

  runtime_context& runtime;
  order_book orders;
  step_counters counters;
  std::shared_ptr<const machine_profile> profile;  ///< Null until the first graph has read it.
  work_queue late_writer{"ferry-write"};           ///< For a `write` that had to wait for tasks.

 private:
  void wake_helper() noexcept;
  [[nodiscard]] bool awaits_news() const noexcept;
  void on_reports(int source, task_reports head, reader& in);

  executor steps_;
  std::map<std::uint32_t, graph_state*> graphs_;
  std::uint32_t last_graph_ = 0;
  bool helper_is_near_ = false;
  bool has_had_news_ = false;  ///< Since the helper last looked.
  time_point last_news_{};
  double last_submission_ = 0;
};

}  // namespace ferry::detail
