// A graph's life, its waits, and what is reported to it.
#include "task/owner/graph_state.hpp"

#include "base/text.hpp"
#include "runtime/context.hpp"
#include "runtime/errors/exceptions.hpp"
#include "runtime/sync/exit_gate.hpp"

#include <ferry/cancellation.hpp>

#include <sched.h>

namespace ferry::detail {

graph_lock::graph_lock(graph_state& graph, if_ended response) : graph_(graph) {
  if (runtime_context::if_running() == nullptr) graph.outlive_runtime();  // As in a forked child.
  if (response == if_ended::refuse) graph.check_open();
  if (graph.owner_ != nullptr) graph.owner_->handle_events();
}

/// Another thread's `exit` can end the runtime whenever the lock is released with no step pending.
void graph_state::check_open() const {
  if (is_exit_gate_closed()) {
    const unlocked while_stopped(planning_lock);
    const runtime_guard lock(runtime_lock);
    stop_here_if_exiting();
  }
  if (owner_ == nullptr) throw make_error("this graph belongs to a runtime that has ended. Make a new one");
}

task_result::~task_result() {
  if (!why) return;
  const std::shared_ptr<graph_state> graph = failed_in.lock();
  const std::lock_guard planning(planning_lock);
  if (graph) graph->collect(why);
}

graph_state::graph_state(graph_owner& owner, machine described, const graph_options& settings, bool checks_all)
    : number(owner.add(*this)),
      owner_(&owner),
      settings_(settings),
      planner_(std::move(described), *this, owner.counters, settings.keep_history || owner.trace.is_on()),
      loops_(planner_, *this, number, checks_all) {
  for (const worker_description& each : machine_.workers)
    workers_by_target_.emplace(each.target_id, workers_by_target_.size());
  for (const memory_space& space : machine_.spaces) {
    if (space.is_device()) smallest_device_ = std::min(smallest_device_, space.capacity);
    if (space.is_device()) continue;
    memory_left_ = memory_ += space.capacity;
    for (const int process : space.processes) {
      std::unique_lock lock(runtime_lock);
      const std::exception_ptr loss = owner.messages.peers.loss(process);
      lock.unlock();
      if (loss) on_loss(process, loss);
    }
  }
}

void graph_state::advance(double present) {
  do {
    plan().plan(present);
  } while (loops_.advance(present));
  std::erase_if(waiters_, [this](waiter* each) {
    const bool is_over = each->is_over(each->earlier_tasks);
    if (is_over) owner_->complete(each->woken);
    return is_over;
  });
}

void graph_state::await(completion& awaited, double patience) {
  constexpr std::size_t many_loops = 8;
  const std::size_t many_tasks = machine_.spaces.size() > 1 ? 4 : 64;
  const auto spare_the_core = expect_long_wait(pending_tasks_ > many_tasks || loops_.size() > many_loops);
  const unlocked while_waiting(planning_lock);
  awaited.wait_for(patience);
}

/// Returns false if it has run out of patience.
bool graph_state::wait_until(wait_condition is_over, double patience) {
  if (is_over(pending_tasks_)) return true;
  waiter self{std::move(is_over), plan().last_serial(), pending_tasks_};
  waiters_.push_back(&self);
  await(self.woken, patience);
  return std::erase(waiters_, &self) == 0;
}

bool graph_state::has_room(std::size_t share_in_quarters) const noexcept {
  constexpr std::size_t most_pending_bytes = std::size_t{256} << 20U;  // Of arguments, edges and values to write.
  const auto share_of = [=](std::size_t whole) { return whole - whole / 4 * (4 - share_in_quarters); };
  return pending_tasks_ < share_of(settings_.max_pending) && pending_bytes_ < share_of(most_pending_bytes);
}

/// It goes on once a quarter is free, so that it does not wake for every task.
void graph_state::wait_for_room() {
  while (!has_room(4)) wait_until([this](std::size_t /*earlier_tasks*/) { return has_room(3); });
  check_open();
}

/// Planning far ahead of short tasks gains nothing while all targets are busy, and would push the plan out of the
/// cache.
void graph_state::throttle() {
  constexpr double patience = 20e-3;
  const std::size_t ample_tasks = 128 * machine_.workers.size();
  if (pending_tasks_ < ample_tasks || !short_tasks_flow_ || !plan().keeps_all_busy()) return;
  const double last_burst = clock() - burst_start_;
  const auto have_moved_on = [=, this](std::size_t /*earlier_tasks*/) {
    return pending_tasks_ < ample_tasks / 16 * 15;
  };
  short_tasks_flow_ = wait_until(have_moved_on, patience);
  burst_start_ = clock();

  constexpr double longest_burst = 2e-3;
  if (short_tasks_flow_ && last_burst < longest_burst) plan().lend_core(sched_getcpu(), last_burst);
}

void graph_state::await_tasks() {
  wait_until([](std::size_t earlier_tasks) { return earlier_tasks == 0; });
}

void graph_state::wait() {
  await_tasks();
  if (owner_ != nullptr && spares_.is_due(clock())) trim_spares(clock());
  if (const std::exception_ptr first = errors_.collect_first(plan().last_serial())) rethrow_collected(first);
}

void graph_state::close() noexcept {
  is_closed_ = true;
  if (owner_ != nullptr) {
    for (const auto& [id, array] : plan().arrays()) loops_.drop(array);
    plan().drop_all_arrays();
    advance();
    owner_->send();
    wait_until([this](std::size_t /*earlier_tasks*/) { return !has_pending_steps(); });
  }
  if (owner_ != nullptr) {
    loops_.close();
    owner_->send();
    std::exchange(owner_, nullptr)->remove(number);
  }
  errors_.report();
  payloads_ = std::vector<task_payload>();
}

void graph_state::outlive_runtime() noexcept {
  owner_ = nullptr;
  storages_.clear();
  if (is_exit_gate_closed()) errors_.report();  // It may never be closed.
}

void graph_state::collect(const shared_failure& why) noexcept {
  error_log::collect(why, owner_ != nullptr ? plan().last_serial() : root_of(why)->last_failed);
}

step& graph_state::draft(step_kind kind) {
  step& drafted = plan().draft(kind);
  if (drafted.slot >= payloads_.size()) payloads_.resize(drafted.slot + 1);
  return drafted;
}

std::string graph_state::name_of(const step& task) const {
  const std::string& given = payloads_[task.slot].name;
  return given.empty() ? owner_->types[task.type].name : given;
}

void graph_state::describe_pending(std::vector<std::string>& lines) {
  if (const loop_site* const site = loops_.oldest_running()) lines.push_back(concat("for the loop ", site->loop.name));
  for (const step* each : planner_.issued_steps()) {
    if (each->kind != step_kind::task || each->unretired_inputs != 0) continue;
    lines.push_back(concat("for the task ", name_of(*each), " on target ", machine_.worker(each->worker).target_id));
  }
}

void graph_state::on_report(int source, const step_report& report, bytes_view sent, double present) {
  if (report.how == step_report::outcome::loops) return on_loop_report(report, sent);
  step* const about = plan().find(report.slot, report.id);
  if (about == nullptr || about->state != step_state::issued || about->process != source) {
    throw_corrupt("it reports a step that it was not sent");
  }
  switch (report.how) {
    case step_report::outcome::done:
      if (!sent.empty() && about->kind == step_kind::task && payload_of(*about).result != nullptr) {
        payload_of(*about).result->value.assign(sent);
      }
      if (about->worker != nobody) plan().note_core(about->worker, report.core);
      return plan().on_done(*about, report.seconds, present);
    case step_report::outcome::failed:
      return plan().on_failed(*about, failure_from(*about, sent), present);
    case step_report::outcome::cancelled:
      return plan().on_cancelled(*about, present);
    default:
      return plan().on_returned(*about, present);
  }
}

void graph_state::on_loop_report(const step_report& report, bytes_view sent) {
  loops_.on_report(report.slot, report.id, sent, [this](const loop_member& member, bytes_view details) {
    return failure_from(member.process, details);
  });
}

/// A device that has had a fault is given up, if that is what its own process says of it.
shared_failure graph_state::failure_from(int process, bytes_view sent) {
  reader in(sent);
  shared_failure why = make_failure(read_exception(in));
  const int worker = lost_device_in(*why, process);
  if (worker == nobody) return why;
  why = plan().lose_device(worker, why);
  loops_.lose_space(machine_.worker(worker).space, why);
  return why;
}

int graph_state::lost_device_in(const failure& why, int process) const {
  try {
    std::rethrow_exception(why.error);
  } catch (const target_lost& loss) {
    const auto worker = workers_by_target_.find(loss.target().id());
    const bool is_own_device = loss.target().kind() != device::cpu && worker != workers_by_target_.end() &&
                               machine_.worker(worker->second).process == process;
    return is_own_device ? worker->second : nobody;
  } catch (...) {
    return nobody;
  }
}

shared_failure graph_state::failure_from(const step& failed, bytes_view sent) {
  const shared_failure why = failure_from(failed.process, sent);
  if (failed.kind == step_kind::task && why->thrown_by.empty()) why->thrown_by = name_of(failed);
  const bool is_own_error = failed.kind == step_kind::task && lost_device_in(*why, failed.process) == nobody;
  return is_own_error ? why : plan().loss_of(failed, why);
}

void graph_state::rebalance(double present) {
  plan().plan(present);  // Only then is it known who is idle.
  plan().balance(present);
  advance(present);
}

void graph_state::on_loss(int rank, const std::exception_ptr& why) {
  has_lost_a_process_ = true;
  const shared_failure loss = make_failure(why);
  plan().lose_process(rank, loss, clock());
  loops_.lose_process(rank, loss);
  advance();
}

/// Whoever cancels a task has no use for that error from `wait`.
void graph_state::cancel_task(step_ref task) {
  if (task.to != nullptr && task.get() == nullptr) return;
  const shared_failure why = make_failure(std::make_exception_ptr(cancelled()));
  collect(why);
  if (task.to != nullptr) {
    plan().abandon(*task.get(), why);
  } else {
    loops_.abandon(task.serial, why);  // A loop has a serial, but no step.
  }
  advance();
}

void graph_state::retire(const step& over) {
  if (!over.is_users()) return;
  constexpr std::size_t most_kept = 1024;
  task_payload& payload = payload_of(over);
  pending_bytes_ -= payload.weight;
  if (payload.arguments.capacity() > most_kept) payload.arguments = {};
  payload.arguments.resize_within_capacity(0);
  payload.name.clear();
  if (std::exchange(payload.is_checked, false) && over.error) owner_->types[over.type].renew_checks();
  pass_on_outcome(over, payload);
  short_tasks_flow_ = over.seconds < short_task_seconds;
}

void graph_state::pass_on_outcome(const step& over, task_payload& payload) {
  if (completion* const granted = std::exchange(payload.granted, nullptr)) {  // A read of poisoned data.
    collect(over.error);
    granted->error = over.error->error;
    owner_->complete(*granted);
  }
  if (settings_.keep_history && over.kind == step_kind::task) {
    history_[over.serial].fate = over.error ? "failed" : concat("target ", machine_.worker(over.worker).target_id);
  }
  finish(over.serial, over.error, std::exchange(payload.result, nullptr));
}

/// For a task, a host access or a loop. `result` may be null.
void graph_state::finish(std::uint64_t serial, const shared_failure& error, task_result* result) {
  --pending_tasks_;
  for (waiter* each : waiters_) each->earlier_tasks -= serial <= each->last_serial ? 1 : 0;
  if (error) errors_.add(error, serial);
  if (result == nullptr) return;
  if (error) {
    result->why = error;
    result->error = error->error;
    result->failed_in = weak_from_this();
  }
  owner_->complete(*result);
}

/// A lease is no node of the history: it stands for the loops that have used its array last.
void graph_state::note_dependency(std::uint64_t earlier, std::uint64_t later) {
  if (const auto lease = lease_histories_.find(earlier); lease != lease_histories_.end()) {
    for (const std::uint64_t each : lease->second.writers) note_dependency(each, later);
    for (const std::uint64_t each : lease->second.readers) note_dependency(each, later);
    return;
  }
  if (const auto lease = lease_histories_.find(later); lease != lease_histories_.end()) {
    return lease->second.writers.push_back(earlier);
  }
  if (settings_.keep_history) history_[later].after.push_back(earlier);
  if (!owner_->trace.is_on()) return;
  if (!settings_.keep_history && owner_->trace.is_full()) plan().stop_keeping_history();
  const int owner = machine_.owner;
  owner_->trace.add({.kind = trace_event::sort::dependency,
                     .task = trace_id_of(owner, later),
                     .amount = trace_id_of(owner, earlier)});
}

}  // namespace ferry::detail
