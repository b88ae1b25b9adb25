#include "task/plan/workload.hpp"

#include <algorithm>

namespace ferry::detail {
namespace {

constexpr double seconds_ahead = 8e-3;
constexpr int most_short_tasks = 2048;
constexpr int most_blocked_tasks = 4;
constexpr int most_for_urgent_tasks = 16;
constexpr int most_for_top_priority = 4096;

}  // namespace

bool workload::admits(const step& task) const noexcept {
  if (issued_seconds_ + task.seconds < seconds_ahead && issued_ < most_short_tasks) return true;
  if (issued_ != 0 && task.priority > priorities_.back().first && issued_ < most_for_top_priority) return true;
  if (task.unretired_tasks != 0) return issued_ - ready_ < most_blocked_tasks;
  return ready_ < ready_depth_ || (task.priority > priorities_.front().first && ready_ < most_for_urgent_tasks);
}

void workload::add(const step& task, double now) {
  if (issued_++ == 0) last_heard_ = now;
  issued_seconds_ += task.seconds;
  if (task.finish_time - task.seconds > run_end_ + task.seconds / 2) run_start_ = task.finish_time - task.seconds;
  if (task.finish_time > run_start_) run_end_ = std::max(task.finish_time, run_end_ + task.seconds);
  if (task.unretired_tasks == 0) ++ready_;
  if (task.seconds >= short_task_seconds) ++long_tasks_;
  auto place = std::lower_bound(priorities_.begin(), priorities_.end(), std::pair(task.priority, 0));
  if (place == priorities_.end() || place->first != task.priority) place = priorities_.emplace(place, task.priority, 0);
  ++place->second;
}

void workload::remove(const step& task, double now) {
  last_heard_ = now;
  issued_seconds_ = --issued_ == 0 ? 0 : issued_seconds_ - task.seconds;
  if (issued_ == 0) run_start_ = run_end_ = 0;
  if (task.unretired_tasks == 0) --ready_;
  if (task.seconds >= short_task_seconds) --long_tasks_;
  const auto place = std::lower_bound(priorities_.begin(), priorities_.end(), std::pair(task.priority, 0));
  if (--place->second == 0) priorities_.erase(place);
}

void workload::enqueue(step& task) {
  ++queued_;
  queued_seconds_ += task.seconds;
  queue_for(task.unretired_tasks == 0, task.pinned_to != nobody).push(task);
}

void workload::dequeue(const step& task) noexcept {
  queued_seconds_ = --queued_ == 0 ? 0 : queued_seconds_ - task.seconds;
}

step* workload::next_queued() noexcept {
  if (queued_ == 0) return nullptr;
  step* first = nullptr;
  for (task_queue& queue : queued_tasks_) {
    step* const top = queue.top();
    if (top == nullptr || (!loss && !admits(*top))) continue;
    if (first == nullptr || first->rank() < top->rank()) first = top;
  }
  return first;
}

step* workload::first_movable() noexcept {
  step* const ready = queue_for(true, false).top();
  return ready != nullptr ? ready : queue_for(false, false).top();
}

}  // namespace ferry::detail
