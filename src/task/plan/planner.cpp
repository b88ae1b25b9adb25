// From submission to issue.
#include "task/plan/planner.hpp"

namespace ferry::detail {

planner::planner(machine described, plan_sink& sink, step_counters& counters, bool keeps_history)
    : machine_(std::move(described)),
      sink_(sink),
      keeps_history_(keeps_history),
      steps_(sink, counters),
      data_(machine_, steps_),
      blocks_(machine_, steps_, data_),
      workers_(machine_),
      counters_(counters) {}

array_record& planner::add_array(const std::string& name, const box& whole, std::size_t element_size) {
  const std::uint64_t id = ++counters_.last_serial;
  return arrays_.try_emplace(id, id, name, whole, element_size).first->second;
}

void planner::drop_array(array_record& array) {
  array.is_dropped = true;
  retire_if_unused(array);
}

void planner::drop_all_arrays() {
  for (auto next = arrays_.begin(); next != arrays_.end();) drop_array((next++)->second);
}

void planner::discard(step& draft) {
  for (const use& used : draft.uses) step_table::end_use(used);
  steps_.recycle(draft);
}

void planner::plan(double now) {
  while (true) {
    while (!retiring_.empty()) {
      step& over = *retiring_.back();
      retiring_.pop_back();
      retire(over);
    }
    step* const fresh = frontier_.top();
    step* queued = nullptr;
    while (!changed_.empty() && (queued = workers_.load_of(changed_.back()).next_queued()) == nullptr) {
      workers_.load_of(changed_.back()).is_listed_as_changed = false;
      changed_.pop_back();
    }
    if (queued != nullptr && (fresh == nullptr || fresh->rank() < queued->rank())) {
      dequeue(*queued);
      place(*queued, changed_.back(), now);
    } else if (fresh != nullptr) {
      ++fresh->ticket;
      place(*fresh, nobody, now);
    } else {
      return;
    }
  }
}

void planner::place(step& task, int heads_queue_of, double now) {
  if (task.kind == step_kind::lease) return place_lease(task);
  if (!task.error && has_poison_) task.error = coherence::poison_for(task);
  if (task.error) return skip(task, task.error);
  if (task.kind == step_kind::host_access) return issue_host_access(task);

  const std::optional<placement::choice> chosen = workers_.choose(task, {now, planned_time_}, heads_queue_of);
  if (!chosen) {
    return skip(task, loss_of(task, task.pinned_to != nobody ? workers_.load_of(task.pinned_to).loss : last_loss_));
  }
  task.seconds = chosen->seconds;
  if (workers_.load_of(chosen->worker).admits(task)) {
    issue(task, *chosen, now);
  } else {
    enqueue(task, chosen->worker);
  }
}

void planner::issue(step& task, const placement::choice& chosen, double now) {
  const worker_description& worker = machine_.worker(chosen.worker);
  task.worker = chosen.worker;
  task.process = worker.process;
  task.finish_time = chosen.finish_time;
  if (machine_.space(worker.space).is_device()) {
    blocks_.find_room(task, worker.space, planned_time_);
  } else {
    for (use& used : task.uses) used.at = {worker.space};
  }
  for (const use& used : task.uses) data_.prepare(task, used, planned_time_);
  steps_.issue(task, worker.process);
  workers_.load_of(task.worker).add(task, now);
  note_change(task.worker);
  note_issued(task);
}

void planner::issue_host_access(step& access) {
  access.process = machine_.owner;
  access.is_relayed = true;
  access.finish_time = planned_time_;
  for (use& used : access.uses) {
    used.at = {machine_.home};
    data_.prepare(access, used, planned_time_);
  }
  steps_.seal(access);
  note_issued(access);
  if (access.unretired_inputs == 0) sink_.grant(access);
}

/// It keeps its place in the order, and poisons what it writes.
void planner::skip(step& task, shared_failure why) {
  task.error = std::move(why);
  has_poison_ = true;
  for (const use& used : task.uses) {
    if (used.writes) coherence::skip(task, used);
  }
  steps_.seal(task);
  note_issued(task);
  finish(task, 0);
}

void planner::note_issued(step& task) {
  for (step* follower : task.followers) {
    if (--follower->unissued_inputs == 0) frontier_.push(*follower);
  }
}

void planner::enqueue(step& task, int worker) {
  task.queued_at = worker;
  workers_.load_of(worker).enqueue(task);
  note_change(worker);
}

void planner::dequeue(step& task) {
  ++task.ticket;
  workers_.load_of(task.queued_at).dequeue(task);
  workers_.rank_again(std::exchange(task.queued_at, nobody));
}

void planner::note_change(int worker) {
  workers_.rank_again(worker);
  workload& load = workers_.load_of(worker);
  if (load.has_queued() && !std::exchange(load.is_listed_as_changed, true)) changed_.push_back(worker);
  if (load.is_overloaded() && !std::exchange(load.is_listed_as_overloaded, true)) overloaded_.push_back(worker);
}

void planner::lend_core(int core, double seconds) {
  for (int worker = 0; worker < static_cast<int>(machine_.workers.size()); ++worker) {
    workload& load = workers_.load_of(worker);
    if (load.core == core && machine_.worker(worker).space == machine_.home) return load.pause(seconds, planned_time_);
  }
}

bool planner::keeps_all_busy() noexcept {
  const int lightest = workers_.least_loaded();
  return lightest != nobody && workers_.load_of(lightest).total_seconds() > 0;
}

void planner::balance(double now) {
  constexpr std::size_t most_at_once = 8;
  for (std::size_t left = std::min(most_at_once, overloaded_.size()); left != 0; --left) {
    next_overloaded_ = (next_overloaded_ + 1) % overloaded_.size();
    const int worker = overloaded_[next_overloaded_];
    give_queued_to_others(worker, now);
    recall_for_idle_neighbour(worker, now);

    workload& load = workers_.load_of(worker);
    if (load.is_overloaded()) continue;
    load.is_listed_as_overloaded = false;
    overloaded_[next_overloaded_] = overloaded_.back();
    overloaded_.pop_back();
  }
}

/// Whatever leaves the queue, it is the last of it that ends sooner. So all of the queue counts against staying.
void planner::give_queued_to_others(int worker, double now) {
  while (step* const task = workers_.load_of(worker).first_movable()) {
    const std::optional<placement::choice> chosen = workers_.choose(*task, {now, planned_time_});
    if (!chosen || chosen->worker == worker || !workers_.load_of(chosen->worker).admits(*task)) return;
    if (has_poison_ && coherence::poison_for(*task)) return;
    dequeue(*task);
    task->seconds = chosen->seconds;
    issue(*task, *chosen, now);
    plan(now);
  }
}

/// Workers that share memory can take over each other's tasks with no change to the plan.
void planner::recall_for_idle_neighbour(int worker, double now) {
  constexpr double worthwhile_seconds = 500e-6;
  workload& load = workers_.load_of(worker);
  if (load.ready_count() < 2 || load.wait(now) < worthwhile_seconds || !load.is_in_long_task(now)) return;
  const double patience = std::max(worthwhile_seconds, (now - load.last_heard()) / 4);
  if (now - load.last_recall < patience) return;
  const int neighbour = workers_.idlest_neighbour(worker, now);
  if (neighbour == nobody || workers_.load_of(neighbour).ready_count() != 0) return;
  load.last_recall = now;
  sink_.recall_from(worker);
}

void planner::on_returned(step& task, double now) {
  sink_.forget(task);
  task.is_relayed = true;
  const int from = task.worker;
  const int neighbour = workers_.idlest_neighbour(from, now);
  const std::optional<placement::choice> chosen =
      workers_.choose(task, {now, planned_time_}, nobody, neighbour != nobody ? neighbour : from);
  workers_.load_of(from).remove(task, now);
  note_change(from);
  if (chosen) {
    task.worker = chosen->worker;
    task.process = machine_.worker(chosen->worker).process;
    task.seconds = chosen->seconds;
    task.finish_time = chosen->finish_time;
  }
  for (input& each : task.inputs) each.id = 0;  // It was ready to start.
  sink_.issue(task);
  if (task.error) sink_.cancel(task);
  workers_.load_of(task.worker).add(task, now);
  note_change(task.worker);
}

void planner::abandon(step& task, shared_failure why) {
  if (task.state == step_state::issued) return cancel(task, why);
  if (task.state == step_state::finished || task.error) return;
  task.error = std::move(why);
  if (task.queued_at == nobody) return;
  dequeue(task);
  frontier_.push(task);
}

}  // namespace ferry::detail
