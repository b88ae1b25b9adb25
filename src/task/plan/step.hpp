// What the planner hands out: tasks, and the steps that bring their data.
#pragma once

#include "task/plan/failure.hpp"
#include "task/plan/machine.hpp"
#include "task/plan/short_list.hpp"

#include <ferry/detail/base/box.hpp>

#include <string>
#include <vector>

namespace ferry::detail {

struct array_record;
struct device_block;
struct step;

inline constexpr int nobody = -1;

/// A report of its own would cost a noticeable part of a task that takes less.
inline constexpr double short_task_seconds = 200e-6;

enum class step_kind : std::uint8_t {
  task,
  host_access,  ///< The graph's owner reads or writes its node's memory, once that is granted.
  copy,         ///< Within a process, from its first use to its second.
  send,         ///< The same between nodes. Its arrival has the next ID.
  arrival,      ///< Done when the bytes of its send have landed.
  allocate,
  free,
  lease,  ///< The graph's loops have the whole of its array. It stays waiting until they give that back.
};

enum class step_state : std::uint8_t { waiting, issued, finished };

/// Tasks go by priority, then in the order submitted. The greatest is first in line.
struct task_rank {
  bool operator<(const task_rank& other) const noexcept {
    return priority != other.priority ? priority < other.priority : serial > other.serial;
  }

  int priority;
  std::uint64_t serial;
};

/// Names a step, and knows when that has retired.
struct step_ref {
  [[nodiscard]] step* get() const noexcept;
  bool operator==(const step_ref& other) const noexcept { return serial == other.serial; }

  step* to = nullptr;
  std::uint64_t serial = 0;
};

/// Where a copy of some elements lies.
struct place {
  bool operator==(const place&) const = default;

  int space = 0;
  device_block* block = nullptr;  ///< Null on a node, which has room for the whole array.
};

struct use {
  use(array_record* of, const box& elements, bool is_read, bool is_written, place copy = {}) noexcept
      : array(of), where(elements), reads(is_read), writes(is_written), at(copy) {}

  /// So that a task's uses can be made where they stay. To copy a box that has just been made stalls the processor.
  use(array_record& of, std::span<const index_interval> axes, bool is_read, bool is_written) noexcept
      : array(&of), where(axes), reads(is_read), writes(is_written) {}

  [[nodiscard]] bool is_out_slice() const noexcept { return writes && !reads && !where.empty(); }

  array_record* array;
  box where;
  bool reads;
  bool writes;
  place at{};  ///< Set when its step is issued, and valid only then.
};

/// A step that another must follow.
struct input {
  step_ref from;
  std::uint64_t id = 0;  ///< Set at issue. 0 if there was no need to wait any more.
  int process = nobody;  ///< That tells when it is done. Nobody if the planner does.
};

struct step {
  [[nodiscard]] step_ref ref() noexcept { return {this, serial}; }
  [[nodiscard]] task_rank rank() const noexcept { return {priority, serial}; }
  [[nodiscard]] bool is_users() const noexcept { return kind == step_kind::task || kind == step_kind::host_access; }

  std::uint64_t serial = 0;  ///< In the order of making. 0 once it has retired.
  std::uint64_t id = 0;      ///< In the order of issue.
  std::uint32_t slot = 0;    ///< No two pending steps have the same.
  step_kind kind = step_kind::task;
  step_state state = step_state::waiting;
  bool is_relayed = false;  ///< Its followers hear of its end from the planner.
  bool is_placed = false;   ///< A lease is granted once it is, and its inputs have retired.
  bool is_held = false;     ///< Its process keeps its followers waiting until told to forget it.
  int process = nobody;
  int worker = nobody;

  std::uint32_t unissued_inputs = 0;
  std::uint32_t unretired_inputs = 0;
  std::uint32_t unretired_tasks = 0;  ///< Among its inputs.
  std::vector<input> inputs;
  std::vector<std::uint64_t> sources;  ///< The serials of the inputs whose data it needs. Sorted at issue.
  std::vector<step*> followers;
  std::vector<use> uses;
  shared_failure error;
  double seconds = 0;  ///< Expected, like the next.
  double finish_time = 0;

  // For a task.
  std::uint32_t type = 0;  ///< Tasks of one type and size take about the same time.
  std::size_t bytes = 0;
  int priority = 0;
  int pinned_to = nobody;
  int queued_at = nobody;
  std::uint32_t ticket = 0;  ///< Tells its newest entry in a queue from older ones.
  device_set kinds = any_device;

  std::uint64_t for_task = 0;  ///< For any other step: the serial of the one that needs it.
};

inline step* step_ref::get() const noexcept { return to != nullptr && to->serial == serial ? to : nullptr; }

using step_list = short_list<step_ref, 4>;

/// Drops the steps that have retired.
inline void prune(step_list& steps) {
  steps.erase_if([](const step_ref& each) { return each.get() == nullptr; });
}

/// Appends in amortised constant time, and keeps the list no longer than twice the steps that are pending.
inline void append_pruning(step_list& steps, step_ref added) {
  if (steps.size() == steps.capacity()) {
    prune(steps);
    steps.reserve(2 * steps.size());
  }
  steps.push_back(added);
}

/// Carries out a plan. None of these may call the planner.
class plan_sink {
 public:
  /// Its process is to do it after its inputs, and then to report it.
  virtual void issue(const step& planned) = 0;

  /// A host access may take place now, or a lease begin.
  virtual void grant(step& access) = 0;

  /// `waiting` need not wait for the input with that ID any more.
  virtual void release(const step& waiting, std::uint64_t input_id) = 0;

  /// If it has not started, its process is to report it as cancelled, and hold it.
  virtual void cancel(const step& unwanted) = 0;
  virtual void forget(const step& held) = 0;

  /// The worker is to report some tasks as returned, and hold them, if it has more ready than it can start.
  virtual void recall_from(int worker) = 0;

  /// It and all its inputs are over.
  virtual void retire(const step& over) = 0;

  /// The array has been dropped, and no step uses it any more.
  virtual void retire(const array_record& unused) = 0;

  /// Only if history is kept. Both are serials of tasks or host accesses.
  virtual void note_dependency(std::uint64_t earlier, std::uint64_t later) = 0;

  [[nodiscard]] virtual std::string name_of(const step& task) const = 0;

 protected:
  ~plan_sink() = default;
};

}  // namespace ferry::detail
