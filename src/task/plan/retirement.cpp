// The planner's side of what is reported: ends, failures and deaths.
#include "base/text.hpp"
#include "task/plan/planner.hpp"

namespace ferry::detail {

void planner::on_done(step& done, double seconds, double now) {
  done.error = nullptr;  // It had started before it could be cancelled, and so had its inputs.
  planned_time_ = std::max(planned_time_, done.finish_time);
  if (done.kind == step_kind::task) workers_.durations.learn(done, machine_.worker(done.worker), seconds);
  finish(done, now);
}

void planner::on_failed(step& failed, shared_failure why, double now) {
  failed.error = std::move(why);
  failed.is_held = true;
  finish(failed, now);
}

void planner::finish(step& over, double now) {
  if (over.worker != nobody) {
    workers_.load_of(over.worker).remove(over, now);
    note_change(over.worker);
  }
  over.state = step_state::finished;
  if (over.unretired_inputs == 0) retiring_.push_back(&over);
}

void planner::retire(step& over) {
  if (over.error) {
    has_poison_ = true;
    coherence::undo(over);
    if (over.kind == step_kind::allocate) blocks_.undo(over);
  }
  for (step* follower : over.followers) pass_on_end(over, *follower);
  if (over.is_held) sink_.forget(over);
  sink_.retire(over);
  over.serial = 0;
  for (const use& used : over.uses) {
    step_table::end_use(used);
    if (used.array->pending_uses == 0) retire_if_unused(*used.array);
  }
  steps_.recycle(over);
}

void planner::pass_on_end(const step& over, step& follower) {
  const bool lacks_data = over.error && std::ranges::binary_search(follower.sources, over.serial);
  if (lacks_data && follower.state == step_state::issued) {
    cancel(follower, over.error);
  } else if (lacks_data && follower.error && follower.error->cause) {
    follower.error = over.error;  // It was lost too, but could not have run in any case.
  } else if ((over.error || over.is_relayed) && follower.state == step_state::issued &&
             follower.kind != step_kind::host_access) {
    sink_.release(follower, over.id);
  }
  if (over.is_users()) {
    const bool becomes_ready = follower.unretired_tasks == 1 && follower.kind == step_kind::task;
    const int queued_at = becomes_ready ? follower.queued_at : nobody;
    if (queued_at != nobody) dequeue(follower);
    --follower.unretired_tasks;
    if (queued_at != nobody) enqueue(follower, queued_at);
    if (becomes_ready && follower.state == step_state::issued) {
      workers_.load_of(follower.worker).note_ready();
      note_change(follower.worker);
    }
  }
  if (--follower.unretired_inputs != 0) return;
  if (follower.state == step_state::finished) retiring_.push_back(&follower);
  const bool is_access = follower.state == step_state::issued && follower.kind == step_kind::host_access;
  if (is_access || follower.is_placed) sink_.grant(follower);
}

void planner::cancel(step& unwanted, const shared_failure& why) {
  if (unwanted.error) return;
  unwanted.error = why;
  if (unwanted.kind == step_kind::host_access) {
    finish(unwanted, 0);
  } else {
    sink_.cancel(unwanted);
  }
}

void planner::retire_if_unused(array_record& array) {
  if (!array.is_dropped || array.pending_uses != 0) return;
  blocks_.drop(array);
  if (array.pending_uses != 0) return;
  sink_.retire(array);
  arrays_.erase(array.id);
}

shared_failure planner::loss_of(const step& lost, const shared_failure& why, std::size_t other_tasks) const {
  std::string what = lost.kind == step_kind::task ? concat("the task ", sink_.name_of(lost)) : "";
  const char* separator = what.empty() ? "" : ", which writes ";
  for (const use& used : lost.uses) {
    if (used.writes) what += concat(std::exchange(separator, " and "), used.array->describe(used.where));
  }
  if (other_tasks != 0) what += concat("; and ", other_tasks, " more that it had been sent");
  return what.empty() ? why : naming_what_is_lost(why, what);
}

void planner::lose_process(int process, const shared_failure& why, double now) {
  for (int worker = 0; worker < static_cast<int>(machine_.workers.size()); ++worker) {
    if (machine_.worker(worker).process == process) lose_worker(worker, why);
  }
  for (const int space : data_.lose_process(process)) lose_space(space, why);

  std::vector<step*> lost = steps_.issued();
  std::erase_if(lost, [process](const step* each) { return each->process != process; });
  const auto tasks = static_cast<std::size_t>(std::ranges::count(lost, step_kind::task, &step::kind));
  for (step* each : lost) {
    if (!each->error) each->error = loss_of(*each, why, each->kind == step_kind::task ? tasks - 1 : 0);
    if (!each->is_users()) coherence::undo(*each);  // Now, so that later tasks fetch their data anew.
    finish(*each, now);
  }
  for (step* each : steps_.issued()) {
    if (each->kind != step_kind::host_access) stop_waiting_for(process, *each, why);
  }
}

/// The process may have reported a step, and died before it told the followers or its bytes had left.
void planner::stop_waiting_for(int process, step& follower, const shared_failure& why) {
  for (const input& before : follower.inputs) {
    const step* const pending = before.from.get();
    if (before.id == 0 || before.process != process) continue;
    if (follower.kind == step_kind::arrival) {
      cancel(follower, loss_of(follower, why));
      coherence::undo(follower);
    } else if (pending == nullptr || (pending->state == step_state::finished && !pending->error)) {
      sink_.release(follower, before.id);
    }
  }
}

shared_failure planner::lose_device(int worker, const shared_failure& why) {
  if (!workers_.load_of(worker).loss) {
    lose_worker(worker, why);
    lose_space(machine_.worker(worker).space, why);
  }
  return workers_.load_of(worker).loss;
}

void planner::lose_worker(int worker, const shared_failure& why) {
  workload& load = workers_.load_of(worker);
  if (!load.loss) load.loss = last_loss_ = why;
  note_change(worker);
}

void planner::lose_space(int space, const shared_failure& why) {
  has_poison_ = true;
  for (auto& [id, array] : arrays_) {
    if (array.whole.empty()) continue;
    coherence::lose(array, array.whole, why, [space](const replica& each) { return each.at.space == space; });
  }
  if (machine_.space(space).is_device()) blocks_.lose(space);
}

}  // namespace ferry::detail
