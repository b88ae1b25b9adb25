#pragma once

#include "base/machine.hpp"
#include "task/run/task_runner.hpp"
#include "task/run/transfer_executor.hpp"

#include <map>

namespace ferry::detail {

/// Carries out the steps that graphs send to this process. It starts each when its inputs are done, tells the
/// processes of its followers directly, and reports to the graph's owner. Needs the runtime's lock, except where noted.
class executor final : public step_observer {
 public:
  executor(executor_parts parts, transfer_engine& transfers, device_table& devices)
      : parts_(std::move(parts)), transfers_(parts_.messages, transfers, devices, parts_.trace, *this) {}

  void on_orders(int owner, task_orders head, reader& in);
  void on_signals(int source, task_signals head, reader& in);
  void on_loss(int rank);
  void send_kept_reports() override;

  /// For the progress thread: sends the reports that have waited long, and returns how long it may sleep.
  duration progress();

  [[nodiscard]] bool idle() const noexcept;

  // For the members of loops, which share the memories and functions of their owners with its steps.
  [[nodiscard]] const executor_parts& parts() const noexcept { return parts_; }
  owner_state& state_of(int rank);
  void discard_memories_if_lost(owner_state& owner);
  std::function<void(int owner, reader& in)> on_loop_order;

 private:
  static constexpr duration nap_before_arrival = 250us;

  // orders.cpp
  void follow_order(owner_state& owner, order_kind order, reader& in);
  void attach(owner_state& owner, reader& in);
  void add_step(owner_state& owner, reader& in);
  local_step& make_step(owner_state& owner, const step_head& head);
  void read_inputs(local_step& added, reader& in);
  void subscribe(owner_state& owner, const subscription& added);
  bool on_arriving(int owner, const edge& sent) override;
  void on_arrived(int owner, const edge& sent, bool succeeded, const trace_event& transfer) override;
  void cancel(owner_state& owner, std::uint64_t id);
  void hold(local_step& stopped, step_report::outcome why);
  void remove(local_step& gone);

  // executor.cpp
  void on_end(local_step& over, const std::exception_ptr& error, time_point start, time_point end) override;
  void on_queued(local_step& task) override;
  void on_signal(int owner, const edge& done);
  void satisfy(local_step& waiting, std::uint64_t input);
  void start_ready_steps();
  task_runner& runner_of(unit_number unit);
  void signal(const owner_state& owner, std::span<const subscription> subscriptions);
  void add_report(local_step& about, step_report::outcome how, duration took, bytes_view payload);
  void send_reports(owner_state& owner);
  void keep_progress_thread_near(duration longest_nap);
  void keep_progress_thread_off(int core);

  executor_parts parts_;
  transfer_executor transfers_;
  std::map<unit_number, task_runner> runners_;
  std::map<int, owner_state> owners_;
  std::deque<local_step> all_steps_;
  std::vector<local_step*> spare_steps_;
  std::vector<decltype(owner_state::steps)::node_type> spare_entries_;
  std::deque<local_step*> ready_transfers_;  ///< And the other steps that are not tasks.
  bool is_starting_ = false;
  record_batch signal_;
  std::size_t arrivals_awaited_ = 0;
  bool has_ended_short_task_ = false;  ///< Since the progress thread last looked.
  duration progress_nap_ = duration::max();
  cpu_list progress_cores_;  ///< As it was started; empty until it has had to leave one.
};

}  // namespace ferry::detail
