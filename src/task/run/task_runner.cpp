#include "task/run/task_runner.hpp"

#include "call/preconditions.hpp"
#include "gpu/device_server.hpp"

#include <ferry/detail/call/pending_writes.hpp>
#include <ferry/detail/task/task_messages.hpp>

#include <deque>

#include <sched.h>

namespace ferry::detail {

/// Runs whichever task is first in line when its own turn comes.
class task_runner::task_job final : public function_job {
 public:
  explicit task_job(task_runner& runner) noexcept : runner_(runner) {}

  bool admit() noexcept override {
    runner_.has_job_queued_ = false;
    task_ = runner_.take_next();
    if (task_ == nullptr) {
      runner_.spare_jobs_.emplace_back(this);
      return false;
    }
    if (!runner_.ready_.empty()) runner_.queue_job();
    task_->state = local_step::stage::running;
    if ((task_->head.flags & step_head::is_short) == 0) runner_.observer_.send_kept_reports();
    runner_.busy_core_ = sched_getcpu();
    strand = static_cast<std::uint32_t>(mix(index(task_->owner->rank), task_->head.id)) | strand_of_a_call;
    try {
      look_up_parts();
    } catch (...) {
      error_ = std::current_exception();
    }
    return true;
  }

  void run() noexcept override {
    start_ = now();
    try {
      if (!error_) check_and_invoke();
    } catch (...) {
      error_ = std::current_exception();
    }
    end_ = now();
    if (runner_.device_ != nullptr) leave_to_device();
  }

  void refuse(std::exception_ptr why) noexcept override {
    error_ = std::move(why);
    run();
  }

  void retire() noexcept override {
    runner_.busy_core_ = nobody;
    if (runner_.device_ == nullptr) runner_.observer_.on_end(*task_, std::exchange(error_, nullptr), start_, end_);
    if (queued_.to != nullptr && queued_.get_if(local_step::stage::running) != nullptr)
      runner_.observer_.on_queued(*task_);
    queued_ = {};
    uploads.clear();
    runner_.spare_jobs_.emplace_back(this);
    runner_.poll_if_due(end_ - start_);
  }

  [[nodiscard]] bool is_asked_to_stop() const noexcept override { return task_->is_cancelled || task_->owner->is_lost; }

 private:
  void look_up_parts() {
    const owner_state& owner = *task_->owner;
    function_ = &task_->owner->functions.at(task_->head.function);
    callable_ = function_->resolved;
    views_.clear();
    for (const memory_view& view : task_->views) {
      views_.push_back(view.memory != 0 ? view.within(owner.memory(view.memory).region.bytes) : view.at(nullptr));
    }
  }

  void check_and_invoke() {
    bytes_view arguments = task_->arguments.view();
    const bool has_preconditions = (task_->head.flags & step_head::has_preconditions) != 0;
    if (!has_preconditions && adopted_environment.load(std::memory_order_relaxed) == 0) return invoke(arguments);
    preconditions_check(runner_.parts_.messages, runner_.target_id_, arguments, has_preconditions, 0).run([&] {
      invoke(arguments);
    });
  }

  void invoke(bytes_view arguments) {
    if (runner_.device_ != nullptr) runner_.device_->hardware.begin_call(function_->identity);
    if (callable_.entry == nullptr) {
      callable_ = resolve(function_->identity);
      const runtime_guard lock(runtime_lock);  // The process's other devices share it.
      function_->resolved = callable_;
    }
    incoming_task call(arguments, callable_.code, task_->head.state_offset, views_);
    if ((task_->head.flags & step_head::is_checked) != 0) [[unlikely]] {
      run_checked(call);
    } else {
      run_function(call);
    }
    if (call.result.size() != 0) task_->result = call.result.take();
  }

  void run_function(incoming_task& call) {
    if (runner_.parts_.trace.is_on()) [[unlikely]] {
      const trace_slice recorded(runner_.parts_.trace, as_trace_event(runner_.device_ != nullptr));
      callable_.entry->run(call);
    } else {
      callable_.entry->run(call);
    }
    complete_writes();
  }

  void run_checked(incoming_task& call) {
    out_check check(task_->check, views_, runner_.device_ != nullptr);
    call.check = &check;
    run_function(call);
    check.verify();
    call.check = nullptr;
    if (runner_.device_ == nullptr) start_ += check.time_taken();  // Placement learns from the function's own time.
  }

  [[nodiscard]] trace_event as_trace_event(bool is_launch) const noexcept {
    return {.kind = is_launch ? trace_event::sort::launch : trace_event::sort::task,
            .name = task_->trace_name,
            .from = task_->owner->rank,
            .where = runner_.target_id_,
            .task = trace_id_of(task_->owner->rank, task_->head.task)};
  }

  void leave_to_device() noexcept {
    if (!error_) queued_ = task_->as_ref();
    const auto end = [&runner = runner_, task = task_,
                      event = as_trace_event(false)](const device_server::finished_work& work) {
      trace_event timed = event;
      timed.begin = trace_time(work.begin);
      timed.end = trace_time(work.end);
      if (runner.parts_.trace.is_on()) runner.parts_.trace.add(timed);
      runner.observer_.on_end(*task, work.error, work.begin, work.end);
    };
    runner_.device_->follow_work(*this, std::exchange(error_, nullptr), start_, end);
  }

  task_runner& runner_;
  local_step* task_ = nullptr;
  local_step::ref queued_{};  ///< The task, if it has left work to the device.
  local_function* function_ = nullptr;
  callable_ref callable_;
  std::vector<task_view> views_;
  std::exception_ptr error_;
  time_point start_;
  time_point end_;
};

task_runner::task_runner(const executor_parts& parts, unit_number unit, step_observer& observer)
    : parts_(parts),
      observer_(observer),
      device_(unit != cpu_unit ? &parts.server_of(unit) : nullptr),
      jobs_(device_ != nullptr ? device_->jobs : parts.cpu_jobs),
      target_id_(parts.messages.peers.own_target(unit).id()) {}

task_runner::~task_runner() = default;

void task_runner::add(local_step& ready) {
  ready_.push({{ready.head.priority, ready.head.task}, ready.as_ref()});
  if (!has_job_queued_) queue_job();
}

void task_runner::queue_job() {
  if (spare_jobs_.empty()) spare_jobs_.push_back(std::make_unique<task_job>(*this));
  has_job_queued_ = true;
  jobs_.enqueue(*spare_jobs_.back().release());
  spare_jobs_.pop_back();
}

local_step* task_runner::take_next() noexcept {
  local_step* next = nullptr;
  while (next == nullptr && !ready_.empty()) {
    next = ready_.top().task.get_if(local_step::stage::ready);
    ready_.pop();
  }
  return next;
}

/// A busy thread would otherwise see late that a more urgent task is ready, and send late what others wait for.
void task_runner::poll_if_due(duration worked) {
  constexpr duration cost_of_a_task = 200ns;
  work_since_poll_ += worked + cost_of_a_task;
  if (work_since_poll_ < 4us) return;
  work_since_poll_ = 0ns;
  parts_.messages.net().flush();
  parts_.progress.poll_arrivals();
}

std::vector<local_step*> task_runner::stealable_tasks(const owner_state& owner) const {
  std::vector<local_step*> movable;
  if (jobs_.running_job() == nullptr) return movable;
  for (auto in_line = ready_; !in_line.empty(); in_line.pop()) {
    local_step* const task = in_line.top().task.get_if(local_step::stage::ready);
    const bool repeats = !movable.empty() && movable.back() == task;
    if (task == nullptr || repeats || task->owner != &owner) continue;
    if ((task->head.flags & step_head::is_movable) != 0) movable.push_back(task);
  }
  movable.resize((movable.size() + 1) / 2);
  return movable;
}

}  // namespace ferry::detail
