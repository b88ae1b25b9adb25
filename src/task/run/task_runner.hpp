#pragma once

#include "call/call_job.hpp"
#include "memory/buffer_allocator.hpp"
#include "runtime/progress_engine.hpp"
#include "task/run/local_step.hpp"

#include <memory>
#include <queue>

namespace ferry::detail {

class device_server;

/// What the executor and its runners use of the runtime.
struct executor_parts {
  messenger& messages;
  progress_engine& progress;
  trace_recorder& trace;
  scheduler& cpu_jobs;
  buffer_allocator& buffers;
  std::function<device_server&(unit_number)> server_of;
};

/// Runs the ready tasks of one target of this process, by priority, in turn with its calls. Needs the runtime's lock.
class task_runner {
 public:
  task_runner(const executor_parts& parts, unit_number unit, step_observer& observer);
  task_runner(const task_runner&) = delete;
  task_runner& operator=(const task_runner&) = delete;
  ~task_runner();

  void add(local_step& ready);

  /// If the target is busy: half of the owner's ready tasks that may move, the first in line first.
  [[nodiscard]] std::vector<local_step*> stealable_tasks(const owner_state& owner) const;

  /// The core on which a task is running, or nobody.
  [[nodiscard]] int busy_core() const noexcept { return busy_core_; }

 private:
  class task_job;

  struct entry : task_rank {
    local_step::ref task;
  };

  local_step* take_next() noexcept;
  void queue_job();
  void poll_if_due(duration worked);

  const executor_parts& parts_;
  step_observer& observer_;
  device_server* device_;  ///< Null for the CPU.
  scheduler& jobs_;
  int target_id_;
  std::priority_queue<entry> ready_;
  std::vector<std::unique_ptr<task_job>> spare_jobs_;
  bool has_job_queued_ = false;
  int busy_core_ = nobody;
  duration work_since_poll_{};
};

}  // namespace ferry::detail
