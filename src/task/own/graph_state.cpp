// A graph's life, its waits, and what is reported to it.
#include "task/own/graph_state.hpp"

#include "base/text.hpp"
#include "call/service.hpp"
#include "memory/service.hpp"
#include "runtime/errors/exceptions.hpp"
#include "runtime/sync/exit_gate.hpp"
#include "task/own/task_result.hpp"

#include <sched.h>

#include <numeric>

namespace ferry::detail {
namespace {

/// Of arguments, dependencies, and values that wait to be written.
constexpr std::size_t most_pending_bytes = std::size_t{256} << 20U;

}  // namespace

task_result::~task_result() {
  if (!why) return;
  const runtime_guard lock(runtime_lock);
  const auto* service = service_if_running<task_service>();
  error_log::collect(why, service != nullptr ? service->counters.last_serial : root_of(why)->last_victim);
}

graph_state::graph_state(task_service& service, surveyed_machine machine, const graph_options& settings)
    : service_(&service),
      number_(service.enrol(*this)),
      settings_(settings),
      memory_by_space_(std::move(machine.memory)),
      memory_(std::accumulate(memory_by_space_.begin(), memory_by_space_.end(), std::size_t{0})),
      memory_left_(memory_),
      mixes_isas_(machine.mixes_isas),
      plan_(std::move(machine.described), *this, service.counters,
            settings.keep_history || service.runtime.trace.is_on()) {
  for (const worker_description& each : plan_.described().workers)
    workers_by_target_.emplace(each.target_id, workers_by_target_.size());
  for (const memory_space& space : plan_.described().spaces) {
    for (const int process : space.processes) {
      if (!space.is_device() && service.runtime.peers.loss(process)) on_loss(process);
    }
  }
}

void graph_state::check_open() const {
  if (service_ == nullptr) throw make_error("this graph belongs to a runtime that has ended. Make a new one");
}

void graph_state::advance(double present) {
  plan_.plan(present);
  service_->orders.send_all();
  if (has_pending_steps()) return;
  service_->runtime.messages.wake_waiters();  // The job may be ending.
  if (closing_ != nullptr) std::exchange(closing_, nullptr)->complete_locked();
}

void graph_state::await(completion& awaited) {
  const std::size_t many_tasks = plan_.described().spaces.size() > 1 ? 4 : 64;
  const long_wait_scope spare_the_core(pending_tasks_ > many_tasks);
  const unlocked while_waiting(runtime_lock);
  awaited.wait();
}

bool graph_state::has_room(std::size_t share_in_quarters) const noexcept {
  const auto share_of = [=](std::size_t whole) { return whole - whole / 4 * (4 - share_in_quarters); };
  return pending_tasks_ < share_of(settings_.max_pending) && pending_bytes_ < share_of(most_pending_bytes);
}

/// It goes on once a quarter is free, so that it does not wake for every task.
void graph_state::wait_for_room() {
  while (!has_room(4)) {
    completion room;
    awaiting_room_.push_back(&room);
    await(room);
  }
}

/// Planning far ahead of short tasks gains nothing while all targets are busy, and would push the plan out of the
/// cache.
void graph_state::keep_pace() {
  constexpr double patience = 20e-3;
  if (pending_tasks_ < ample_tasks() || !short_tasks_flow_ || !plan_.keeps_all_busy()) return;
  const double last_burst = clock() - burst_start_;
  completion progress;
  awaiting_progress_.push_back(&progress);
  {
    const long_wait_scope spare_the_core(true);
    const unlocked while_waiting(runtime_lock);
    progress.wait_for(patience);
  }
  short_tasks_flow_ = std::erase(awaiting_progress_, &progress) == 0;
  burst_start_ = clock();

  // The other targets can run ahead of a stopped one for a while, so counting half of a burst does best.
  constexpr double longest_burst = 2e-3;
  if (short_tasks_flow_ && last_burst < longest_burst) plan_.lend_core(sched_getcpu(), last_burst / 2);
}

void graph_state::await_tasks() {
  if (pending_tasks_ == 0) return;
  completion all_over;
  waiters_.push_back({plan_.last_serial(), pending_tasks_, &all_over});
  await(all_over);
}

void graph_state::wait() {
  await_tasks();
  if (const std::exception_ptr first = errors_.collect_first(plan_.last_serial())) rethrow_collected(first);
}

void graph_state::close() noexcept {
  is_closed_ = true;
  if (service_ != nullptr) {
    for (const auto& [id, array] : std::exchange(arrays_, {})) plan_.drop_array(*array);
    completion all_over;
    closing_ = &all_over;
    advance(clock());
    if (!all_over.is_done()) await(all_over);
    std::exchange(service_, nullptr)->strike_off(number_);
  }
  errors_.report();
  cargoes_ = std::vector<cargo>();
}

void graph_state::outlive_runtime() noexcept {
  service_ = nullptr;
  storages_.clear();
  if (is_exit_gate_closed()) errors_.report();  // It may never be closed.
}

std::string graph_state::dot() const {
  if (settings_.keep_history) return history_.as_dot();
  throw make_error(
      "dot() needs the tasks that are over. Make the graph with: graph(targets(), {.keep_history = true})");
}

step& graph_state::draft(step_kind kind) {
  step& drafted = plan_.draft(kind);
  if (drafted.slot >= cargoes_.size()) cargoes_.resize(drafted.slot + 1);
  return drafted;
}

std::string graph_state::name_of(const step& task) const {
  const std::string& given = cargoes_[task.slot].name;
  return given.empty() ? service_->orders.name_of(task.type) : given;
}

void graph_state::describe_pending(std::vector<std::string>& lines) {
  plan_.for_each_step([&](const step& each) {
    if (each.kind != step_kind::task || each.state != step_state::issued || each.unretired_inputs != 0) return;
    lines.push_back(
        concat("for the task ", name_of(each), " on target ", plan_.described().worker(each.worker).target_id));
  });
}

void graph_state::on_report(int source, const step_report& report, bytes_view payload, double present) {
  step* const about = plan_.find(report.slot, report.id);
  if (about == nullptr || about->state != step_state::issued || about->process != source) {
    throw_corrupt("it reports a step that it was not sent");
  }
  switch (report.how) {
    case step_report::outcome::done:
      if (!payload.empty() && about->kind == step_kind::task && cargo_of(*about).result != nullptr) {
        cargo_of(*about).result->value.assign(payload);
      }
      if (about->worker != nobody) plan_.note_core(about->worker, report.core);
      return plan_.on_done(*about, report.seconds, present);
    case step_report::outcome::failed:
      return plan_.on_failed(*about, failure_from(*about, payload), present);
    case step_report::outcome::cancelled:
      return plan_.on_cancelled(*about, present);
    default:
      return plan_.on_returned(*about, present);
  }
}

/// A device that has had a fault is given up, if that is what the step says of it.
shared_failure graph_state::failure_from(const step& failed, bytes_view sent) {
  reader in(sent);
  shared_failure why = make_failure(read_exception(in));
  if (failed.kind == step_kind::task) why->thrown_by = name_of(failed);
  try {
    std::rethrow_exception(why->error);
  } catch (const target_lost& loss) {
    const auto worker = workers_by_target_.find(loss.target().id());
    const bool is_own_device = loss.target().kind() != device::cpu && worker != workers_by_target_.end() &&
                               plan_.described().worker(worker->second).process == failed.process;
    if (is_own_device) return plan_.loss_of(failed, plan_.lose_device(worker->second, why));
    return failed.kind == step_kind::task ? why : plan_.loss_of(failed, why);
  } catch (...) {
    return why;
  }
}

void graph_state::follow_reports(double present) {
  plan_.plan(present);  // Only then is it known who is idle.
  plan_.balance(present);
  advance(present);
}

void graph_state::on_loss(int rank) {
  has_lost_a_process_ = true;
  plan_.lose_process(rank, make_failure(service_->runtime.peers.loss(rank)), clock());
  advance(clock());
}

void graph_state::retire(const step& over) {
  if (!over.is_users()) return;
  constexpr std::size_t most_kept = 1024;
  cargo& carried = cargo_of(over);
  pending_bytes_ -= carried.weight;
  --pending_tasks_;
  if (carried.arguments.capacity() > most_kept) carried.arguments = {};
  carried.arguments.resize_within_capacity(0);
  carried.name.clear();
  if (std::exchange(carried.is_checked, false) && over.error) service_->orders.checks_of(over.type).renew();
  pass_on_outcome(over, carried);
  end_waits_after(over);
}

void graph_state::pass_on_outcome(const step& over, cargo& carried) {
  if (completion* const granted = std::exchange(carried.granted, nullptr)) {  // A read of poisoned data.
    error_log::collect(over.error, plan_.last_serial());
    granted->error = over.error->error;
    granted->complete_locked();
  }
  if (over.error) errors_.add(over.error, over.serial);
  if (settings_.keep_history && over.kind == step_kind::task) {
    const std::string where =
        over.worker != nobody ? concat("target ", plan_.described().worker(over.worker).target_id) : "";
    history_.note_end(over.serial, over.error ? "failed" : where, over.error != nullptr);
  }
  if (task_result* const result = std::exchange(carried.result, nullptr)) {
    result->why = over.error;
    if (over.error) result->error = over.error->error;
    result->complete_locked();
  }
}

void graph_state::end_waits_after(const step& over) {
  for (auto each = waiters_.begin(); each != waiters_.end();) {
    const bool is_last = over.serial <= each->up_to && --each->tasks_left == 0;
    if (is_last) each->done->complete_locked();
    each = is_last ? waiters_.erase(each) : std::next(each);
  }
  short_tasks_flow_ = over.seconds < short_task_seconds;
  if (!awaiting_progress_.empty() && pending_tasks_ < ample_tasks() / 16 * 15) {
    for (completion* progress : std::exchange(awaiting_progress_, {})) progress->complete_locked();
  }
  if (!awaiting_room_.empty() && has_room(3)) {
    for (completion* room : std::exchange(awaiting_room_, {})) room->complete_locked();
  }
}

void graph_state::note_dependency(std::uint64_t earlier, std::uint64_t later) {
  if (settings_.keep_history) history_.add_dependency(earlier, later);
  runtime_context& runtime = service_->runtime;
  if (!runtime.trace.is_on()) return;
  if (!settings_.keep_history && runtime.trace.is_full()) plan_.stop_keeping_history();
  const int owner = runtime.peers.own_rank();
  runtime.trace.add({.kind = trace_event::sort::dependency,
                     .task = trace_id_of(owner, later),
                     .amount = trace_id_of(owner, earlier)});
}

}  // namespace ferry::detail
