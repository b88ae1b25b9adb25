#pragma once

#include "task/plan/coherence.hpp"
#include "task/plan/placement.hpp"
#include "task/plan/residency.hpp"
#include "task/plan/step_table.hpp"

#include <map>

namespace ferry::detail {

/// Turns tasks into steps for a described machine. It has no thread, clock or connection: time comes in with each
/// call, as seconds, and steps go out to a sink.
///
/// A task is *waiting* until the tasks that it follows have been issued and a worker has room for it. It is then
/// *issued*, after the steps that bring its data, and its process starts it when the others tell it that its inputs are
/// done. It is *finished* when that is reported, and *retires* after its inputs have.
///
/// A step that fails tells nobody but the planner, which cancels the steps that need its data and releases the rest.
class planner {
 public:
  planner(machine described, plan_sink& sink, step_counters& counters, bool keeps_history);

  [[nodiscard]] const machine& described() const noexcept { return machine_; }

  array_record& add_array(const std::string& name, const box& whole, std::size_t element_size);

  /// It retires after the steps that use it.
  void drop_array(array_record& array);
  void drop_all_arrays();

  [[nodiscard]] bool keeps_history() const noexcept { return keeps_history_; }
  void stop_keeping_history() noexcept { keeps_history_ = false; }

  /// Give it its uses and options, and then submit it.
  step& draft(step_kind kind) { return steps_.make(kind); }
  void submit(step& task);
  void discard(step& draft);

  /// Issues what can be. Call it after any of the others.
  void plan(double now);

  /// Moves work from overloaded workers to idle ones. Call it after reports, and now and then.
  void balance(double now);

  /// Fails a task, unless it has started.
  void abandon(step& task, shared_failure why);

  // leases.cpp

  /// A lease of the array, to be submitted. When it is granted, no other step uses that, no device has a block of it,
  /// and its directory tells which nodes have what.
  step& draft_lease(array_record& array);

  /// Ends one that has been granted. The directory must tell the truth again.
  void end_lease(step& granted);

  [[nodiscard]] std::map<std::uint64_t, array_record>& arrays() noexcept { return arrays_; }

  // Reports on an issued step.
  [[nodiscard]] step* find(std::uint32_t slot, std::uint64_t id) { return steps_.find(slot, id); }
  void on_done(step& done, double seconds, double now);
  void on_failed(step& failed, shared_failure why, double now);
  void on_cancelled(step& cancelled, double now) { on_failed(cancelled, cancelled.error, now); }
  void on_returned(step& task, double now);

  void lose_process(int process, const shared_failure& why, double now);

  /// A device has had a fault, though its process still reports its steps. Returns the first `why` that it was given.
  shared_failure lose_device(int worker, const shared_failure& why);

  /// `why`, with the name of the step and of what it writes if that is the loss of a target.
  [[nodiscard]] shared_failure loss_of(const step& lost, const shared_failure& why, std::size_t other_tasks = 0) const;

  void note_core(int worker, int core) noexcept { workers_.load_of(worker).core = core; }

  /// The graph's owner is about to use that core of its node for so long, so a worker that is on it will stand still.
  void lend_core(int core, double seconds);

  [[nodiscard]] bool has_long_tasks(int worker) noexcept { return workers_.load_of(worker).has_long_tasks(); }
  [[nodiscard]] bool keeps_all_busy() noexcept;
  [[nodiscard]] std::size_t pending_steps() const noexcept { return steps_.size(); }
  [[nodiscard]] std::uint64_t last_serial() const noexcept { return counters_.last_serial; }

  [[nodiscard]] std::vector<step*> issued_steps() { return steps_.issued(); }

 private:
  // planner.cpp
  void place(step& task, int heads_queue_of, double now);
  void issue(step& task, const placement::choice& chosen, double now);
  void issue_host_access(step& access);
  void skip(step& task, shared_failure why);
  void note_issued(step& task);
  void enqueue(step& task, int worker);
  void dequeue(step& task);
  void note_change(int worker);
  void give_queued_to_others(int worker, double now);
  void recall_for_idle_neighbour(int worker, double now);

  // leases.cpp
  void place_lease(step& wanted);

  // retirement.cpp
  void finish(step& over, double now);
  void retire(step& over);
  void pass_on_end(const step& over, step& follower);
  void cancel(step& unwanted, const shared_failure& why);
  void retire_if_unused(array_record& array);
  void stop_waiting_for(int process, step& follower, const shared_failure& why);
  void lose_space(int space, const shared_failure& why);
  void lose_worker(int worker, const shared_failure& why);

  machine machine_;
  plan_sink& sink_;
  bool keeps_history_;
  step_table steps_;
  coherence data_;
  residency blocks_;
  placement workers_;
  std::map<std::uint64_t, array_record> arrays_;
  step_counters& counters_;

  double planned_time_ = 0;
  task_queue frontier_;          ///< Tasks whose inputs have all been issued, and that have not been placed.
  std::vector<int> changed_;     ///< Workers that may have room for their queued tasks.
  std::vector<int> overloaded_;  ///< Workers that may have more than they can start.
  std::size_t next_overloaded_ = 0;
  std::vector<step*> retiring_;
  shared_failure last_loss_;
  bool has_poison_ = false;  ///< It may have been replaced since.
};

}  // namespace ferry::detail
