// A planner on a described machine, with no process behind it.
#pragma once

#include "task/plan/planner.hpp"

#include <ferry/target.hpp>

#include <algorithm>
#include <deque>
#include <map>
#include <string>
#include <vector>

namespace support {

namespace plan = ferry::detail;

/// Space `n` is node `n`, and process `i + 1` is worker `i`. The graph's owner is process 0, on node 0.
inline plan::machine cluster_of(int nodes, int workers_per_node) {
  plan::machine whole;
  for (int node = 0; node < nodes; ++node) {
    whole.spaces.push_back(
        {.node = node, .target_id = node, .processes = node == 0 ? std::vector{0} : std::vector<int>()});
    for (int i = 0; i < workers_per_node; ++i) {
      const int process = static_cast<int>(whole.workers.size()) + 1;
      whole.spaces.back().processes.push_back(process);
      whole.workers.push_back({node, process, process});
    }
  }
  return whole;
}

/// Adds a space and a worker, driven by the node's last process.
inline void add_device(plan::machine& whole, ferry::device kind, int node, std::size_t capacity) {
  const int process = whole.space(node).processes.back();
  const int id = 1000 + static_cast<int>(whole.spaces.size());
  whole.workers.push_back({static_cast<int>(whole.spaces.size()), process, id, 1});
  whole.spaces.push_back({kind, node, id, {process}, {}, capacity});
}

inline plan::box span_of(std::size_t begin, std::size_t end) { return {{begin, end}}; }
inline plan::use reading(plan::array_record& array, const plan::box& where) { return {&array, where, true, false}; }
inline plan::use writing(plan::array_record& array, const plan::box& where) { return {&array, where, false, true}; }
inline plan::use updating(plan::array_record& array, const plan::box& where) { return {&array, where, true, true}; }

/// Notes what the planner hands out, and finishes it in order.
class plan_rig final : private plan::plan_sink {
 public:
  struct task_options {
    int worker = plan::nobody;
    std::uint32_t type = 0;
  };

  explicit plan_rig(plan::machine whole) : planner(std::move(whole), *this, counters_, false) {}

  /// Of bytes.
  plan::array_record& array(const char* name, std::size_t rows, std::size_t columns) {
    return planner.add_array(name, rows == 1 ? span_of(0, columns) : plan::box{{0, rows}, {0, columns}}, 1);
  }

  plan::step& submit(task_options options, std::initializer_list<plan::use> uses) {
    plan::step& task = planner.draft(plan::step_kind::task);
    task.pinned_to = options.worker;
    task.type = options.type;
    task.bytes = 0;
    return enter(task, uses);
  }

  void access(const plan::use& used) { enter(planner.draft(plan::step_kind::host_access), {used}); }

  /// A task takes `seconds_on(worker, type)`, and is reported at once.
  template <class Seconds>
  void finish_all(Seconds seconds_on) {
    while (!issued_.empty()) {
      const auto is_startable = [](const plan::step* each) { return each->unretired_inputs == 0; };
      const auto next = std::find_if(issued_.begin(), issued_.end(), is_startable);
      plan::step& done = **next;
      issued_.erase(next);
      if (done.kind == plan::step_kind::task) ++tasks_run[done.worker];
      if (done.error) {
        planner.on_cancelled(done, 0);
      } else {
        planner.on_done(done, done.kind == plan::step_kind::task ? seconds_on(done.worker, done.type) : 0, 0);
      }
      planner.plan(0);
      planner.balance(0);
    }
  }

  void finish_all() {
    finish_all([](int /*worker*/, std::uint32_t /*type*/) { return 1e-3; });
  }

  /// Finishes everything, and gives the moves since the last time, as in "u[0:4] 0>1".
  std::vector<std::string> moves() {
    finish_all();
    return std::exchange(moves_, {});
  }

  void lose(int process) {
    std::erase_if(issued_, [process](const plan::step* each) { return each->process == process; });
    const ferry::target_lost death(ferry::target(), "process " + std::to_string(process) + " died");
    planner.lose_process(process, plan::make_failure(std::make_exception_ptr(death)), 0);
    planner.plan(0);
  }

  std::size_t bytes_moved = 0;
  std::map<int, std::size_t> sends_from;
  std::map<int, int> tasks_run;
  std::vector<int> recalls;
  std::size_t device_bytes = 0;
  std::size_t most_device_bytes = 0;
  std::vector<std::string> errors;  ///< Of tasks and accesses.

 private:
  plan::step& enter(plan::step& task, std::initializer_list<plan::use> uses) {
    for (const plan::use& used : uses) plan::step_table::add_use(task, used);
    planner.submit(task);
    planner.plan(0);
    return task;
  }

  void issue(const plan::step& planned) override {
    issued_.push_back(planner.find(planned.slot, planned.id));
    if (planned.kind == plan::step_kind::allocate) device_bytes += planned.uses[0].at.block->footprint;
    if (planned.kind == plan::step_kind::free) device_bytes -= planned.uses[0].at.block->footprint;
    most_device_bytes = std::max(most_device_bytes, device_bytes);
    if (planned.kind != plan::step_kind::copy && planned.kind != plan::step_kind::send) return;
    const plan::use& from = planned.uses[0];
    moves_.push_back(from.array->describe(from.where) + " " + std::to_string(from.at.space) + ">" +
                     std::to_string(planned.uses[1].at.space));
    bytes_moved += from.where.size();
    ++sends_from[from.at.space];
  }

  void retire(const plan::step& over) override {
    try {
      if (over.error && over.is_users()) std::rethrow_exception(over.error->error);
    } catch (const std::exception& error) {
      errors.emplace_back(error.what());
    }
  }

  void grant(plan::step& granted) override { issued_.push_back(&granted); }
  void release(const plan::step& /*waiting*/, std::uint64_t /*input_id*/) override {}
  void cancel(const plan::step& /*doomed*/) override {}
  void forget(const plan::step& /*held*/) override {}
  void recall_from(int worker) override { recalls.push_back(worker); }
  void retire(const plan::array_record& /*unused*/) override {}
  void note_dependency(std::uint64_t /*earlier*/, std::uint64_t /*later*/) override {}
  [[nodiscard]] std::string name_of(const plan::step& /*task*/) const override { return "t"; }

  plan::step_counters counters_;
  std::deque<plan::step*> issued_;
  std::vector<std::string> moves_;

 public:
  plan::planner planner;
};

}  // namespace support
