#pragma once

#include "task/plan/step.hpp"

#include <algorithm>
#include <array>
#include <queue>
#include <utility>
#include <vector>

namespace ferry::detail {

/// Steps are planned on a clock of their own, which stands at the latest expected end of any that has finished. So the
/// plan for a stream of short tasks fits together, however late and in whatever batches their reports come.
struct moment {
  double real;
  double planned;
};

/// Tasks by rank. A task leaves by having its ticket changed.
class task_queue {
 public:
  void push(step& task) { heap_.push({task.rank(), ++task.ticket, &task}); }
  /// Null if it is empty.
  step* top() noexcept {
    while (!heap_.empty() && heap_.top().ticket != heap_.top().task->ticket) heap_.pop();
    return heap_.empty() ? nullptr : heap_.top().task;
  }

 private:
  struct entry : task_rank {
    std::uint32_t ticket;
    step* task;
  };

  std::priority_queue<entry> heap_;
};

/// What one worker has been given, and what the planner has queued for it until it has room.
///
/// A worker gets a few milliseconds of short tasks ahead, so that it need not wait for the planner. Of long tasks it
/// gets only enough to fetch the data of the next while one runs, so that the rest are placed on newer knowledge.
class workload {
 public:
  /// `ready_depth` is how many ready tasks it may have, however long they are.
  explicit workload(int ready_depth) : ready_depth_(ready_depth) {}

  [[nodiscard]] bool admits(const step& task) const noexcept;

  void add(const step& task, double now);
  void remove(const step& task, double now);

  /// For a task that has been added: the tasks among its inputs have retired.
  void note_ready() noexcept { ++ready_; }

  /// It gets no new task until that long after its last.
  void pause(double seconds, double planned_time) noexcept {
    paused_until_ = std::max(run_end_, planned_time) + seconds;
    run_end_ = paused_until_;
  }
  [[nodiscard]] double paused_until() const noexcept { return paused_until_; }

  void enqueue(step& task);
  void dequeue(const step& task) noexcept;

  /// The first queued task that it admits, or null.
  step* next_queued() noexcept;

  /// The first that another worker could take, or null.
  step* first_movable() noexcept;

  /// Seconds until it is through what it has been given. The longer it is overdue, the longer it is thought to need.
  [[nodiscard]] double wait(double now) const noexcept {
    const double elapsed = now - last_heard_;
    return issued_ == 0 ? 0 : std::max(issued_seconds_ - elapsed, elapsed / 2);
  }

  /// When it could start a task that has to wait for its inputs, on the plan's clock: before the last unbroken run of
  /// its tasks if there is a gap for it, and otherwise after that.
  [[nodiscard]] double start_after(double inputs_at, double seconds, moment at) const noexcept {
    const double before_run = std::max(inputs_at, at.planned + std::max(wait(at.real) - (run_end_ - run_start_), 0.0));
    if (before_run + seconds <= run_start_) return before_run;
    const double overdue = issued_ == 0 ? 0 : at.real - last_heard_ - issued_seconds_;
    return std::max({inputs_at, run_end_, at.planned + std::max(overdue, 0.0)});
  }

  [[nodiscard]] bool has_long_tasks() const noexcept { return long_tasks_ != 0; }

  /// As far as can be told: the reports of short tasks come in batches.
  [[nodiscard]] bool is_in_long_task(double now) const noexcept {
    constexpr double longer_than_a_batch = 5e-3;
    return has_long_tasks() || now - last_heard_ > longer_than_a_batch;
  }

  [[nodiscard]] double queued_seconds() const noexcept { return queued_seconds_; }
  [[nodiscard]] double total_seconds() const noexcept { return issued_seconds_ + queued_seconds_; }
  [[nodiscard]] double last_heard() const noexcept { return last_heard_; }
  [[nodiscard]] int ready_count() const noexcept { return ready_; }
  [[nodiscard]] bool has_queued() const noexcept { return queued_ != 0; }
  [[nodiscard]] bool is_overloaded() const noexcept { return has_queued() || ready_ > 1; }

  shared_failure loss;
  int core = nobody;  ///< Where it was last seen.
  double last_recall = -1;
  bool is_listed_as_changed = false;
  bool is_listed_as_overloaded = false;

 private:
  [[nodiscard]] task_queue& queue_for(bool is_ready, bool is_pinned) noexcept {
    return queued_tasks_[(is_ready ? 2U : 0U) + (is_pinned ? 1U : 0U)];
  }

  int ready_depth_;
  int issued_ = 0;
  int ready_ = 0;
  int long_tasks_ = 0;
  double issued_seconds_ = 0;
  double last_heard_ = 0;
  double run_start_ = 0;
  double run_end_ = 0;
  double paused_until_ = 0;
  std::vector<std::pair<int, int>> priorities_;  ///< Of the issued tasks, with their counts, the lowest first.

  std::size_t queued_ = 0;
  double queued_seconds_ = 0;
  std::array<task_queue, 4> queued_tasks_;
};

}  // namespace ferry::detail
