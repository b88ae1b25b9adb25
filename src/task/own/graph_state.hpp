#pragma once

#include "runtime/sync/runtime_lock.hpp"
#include "task/own/error_log.hpp"
#include "task/own/history.hpp"
#include "task/own/survey.hpp"
#include "task/plan/planner.hpp"
#include "task/service.hpp"

#include <ferry/graph.hpp>

#include <list>
#include <memory>

namespace ferry::detail {

class graph_state;
class task_result;

struct graph_holder {
  std::shared_ptr<graph_state> state;
};

/// An array, for as long as it has handles. They may outlive its graph.
class array_state final : public shared_state {
 public:
  array_state(std::shared_ptr<graph_state> of, array_record& planned) : graph(std::move(of)), record(&planned) {}
  ~array_state() override;

  const std::shared_ptr<graph_state> graph;
  array_record* const record;  ///< Valid while the graph is open.
};

/// A graph, in the process that made it. It feeds its planner with tasks and reports, and sends the steps that come
/// out. Needs the runtime's lock, which its functions release while they wait.
class graph_state final : private plan_sink, public std::enable_shared_from_this<graph_state> {
 public:
  graph_state(task_service& service, surveyed_machine machine, const graph_options& settings);

  static double clock() noexcept { return std::chrono::duration<double>(now().time_since_epoch()).count(); }

  /// Throws `ferry::error` if its runtime has ended.
  void check_open() const;

  // graph_state.cpp
  void wait();
  void close() noexcept;
  void outlive_runtime() noexcept;
  [[nodiscard]] std::string dot() const;
  [[nodiscard]] std::uint32_t number() const noexcept { return number_; }
  [[nodiscard]] bool has_pending_steps() const noexcept { return plan_.pending_steps() != 0; }
  void describe_pending(std::vector<std::string>& lines);
  void on_report(int source, const step_report& report, bytes_view payload, double present);
  void follow_reports(double present);
  void on_loss(int rank);

  // submission.cpp
  completion* submit(const task_options& settings, const outgoing_task& task);
  void cancel(step_ref task);

  // arrays.cpp
  array_part make_array(std::string_view name, std::size_t rank, const point& extents, std::size_t element_size,
                        bool isa_dependent);
  void drop(array_record* array) noexcept;
  void write(const array_part& part, bytes_view values, std::size_t count);
  void read(const array_part& part, std::span<std::byte> values, std::size_t count);

 private:
  /// What the planner need not know of a task or a host access.
  struct cargo {
    task_result* result = nullptr;
    byte_buffer arguments;  ///< Or the values of a `write` that is waiting.
    std::array<std::uint32_t, device_kinds> state_offsets{};
    bool has_preconditions = false;
    std::string name;
    completion* granted = nullptr;
    std::size_t weight = 0;  ///< Its share of the pending bytes.
    bool is_checked = false;
  };

  /// An array's memory on each node.
  struct storage {
    std::vector<resource> by_space;
    pinned_region home;
    process_set attached;
    std::size_t bytes = 0;
  };

  /// Room for the contributions to one array, of one size. Slots are used in turn.
  struct scratch {
    array_record* array = nullptr;
    std::size_t slots = 0;
    std::size_t next = 0;
  };

  struct waiter {
    std::uint64_t up_to;  ///< It waits for the tasks with no higher serial.
    std::size_t tasks_left;
    completion* done;
  };

  // graph_state.cpp
  void advance(double present);
  void await(completion& awaited);
  void await_tasks();
  void wait_for_room();
  void keep_pace();
  [[nodiscard]] bool has_room(std::size_t share_in_quarters) const noexcept;
  [[nodiscard]] std::size_t ample_tasks() const noexcept { return 256 * plan_.described().workers.size(); }
  [[nodiscard]] cargo& cargo_of(const step& owner) noexcept { return cargoes_[owner.slot]; }
  step& draft(step_kind kind);
  shared_failure failure_from(const step& failed, bytes_view sent);
  void retire(const step& over) override;
  void pass_on_outcome(const step& over, cargo& carried);
  void end_waits_after(const step& over);
  void note_dependency(std::uint64_t earlier, std::uint64_t later) override;
  [[nodiscard]] std::string name_of(const step& task) const override;

  // submission.cpp
  [[nodiscard]] array_record& record_of(const array_part& part) const;
  void check_slices(const outgoing_task& task) const;
  [[nodiscard]] int worker_for(target wanted) const;
  void check_fit(const step& task);
  step& draft_task(std::uint32_t type, const task_functions& functions, int priority);
  void enter(step& task);
  void make_scratch(const array_part& destination, std::size_t least_slots);
  use take_scratch(const array_part& destination);
  void drop_scratches_of(std::uint64_t array);

  // arrays.cpp
  array_record& add_array(const std::string& name, std::size_t rank, const point& extents, std::size_t element_size,
                          std::size_t reserved);
  std::vector<resource> allocate_on_nodes(std::size_t bytes, std::size_t reserved);
  step& ask_for_access(const array_part& part, std::size_t count, bool writes, completion& granted);
  [[nodiscard]] strided_bytes at_home(const use& used);
  void end_access(step& access);
  void grant(step& access) override;
  void retire(const array_record& unused) override;

  // dispatch.cpp
  void issue(const step& planned) override;
  void put_step(const step& planned, urgency how);
  void attach_arrays(const step& planned);
  [[nodiscard]] std::string trace_name_of(const step& planned) const;
  void release(const step& waiting, std::uint64_t input_id) override;
  void cancel(const step& doomed) override;
  void forget(const step& held) override;
  void recall_from(int worker) override;
  [[nodiscard]] urgency urgency_of(const step& planned) const;

  task_service* service_;  ///< Null once it is closed, or its runtime has ended.
  std::uint32_t number_;
  graph_options settings_;
  std::vector<std::size_t> memory_by_space_;
  std::size_t memory_;  ///< Of all its nodes.
  std::size_t memory_left_;
  bool mixes_isas_;
  bool has_lost_a_process_ = false;
  bool is_closed_ = false;
  planner plan_;
  std::unordered_map<int, int> workers_by_target_;
  std::vector<cargo> cargoes_;  ///< By slot.
  std::unordered_map<std::uint64_t, storage> storages_;
  std::map<std::uint64_t, array_record*> arrays_;  ///< Those that have not been dropped.
  std::size_t arrays_made_ = 0;
  std::map<std::pair<std::uint64_t, std::size_t>, scratch> scratches_;  ///< By array and size of slot.
  error_log errors_;
  graph_history history_;

  std::size_t pending_tasks_ = 0;
  std::size_t pending_bytes_ = 0;
  std::size_t submitted_ = 0;
  bool short_tasks_flow_ = false;
  double burst_start_ = 0;
  std::vector<completion*> awaiting_room_;
  std::vector<completion*> awaiting_progress_;
  std::list<waiter> waiters_;
  completion* closing_ = nullptr;
};

/// The bytes of a use, in the memory that it has been given.
memory_view view_of(const use& used) noexcept;

}  // namespace ferry::detail
