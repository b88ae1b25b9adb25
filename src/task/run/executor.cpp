// From one step's end to the start of the next.
#include "task/run/executor.hpp"

#include "runtime/errors/exceptions.hpp"

#include <sched.h>

namespace ferry::detail {
namespace {

/// Reports of short tasks are sent together, since each message may wake the graph's owner and cost a target its core.
constexpr duration usual_report_delay = 2ms;
constexpr duration longest_report_delay = 10ms;  ///< Behind a task that was expected to be short.
constexpr std::size_t least_steps_to_delay_for = 8;
constexpr std::size_t most_report_bytes = std::size_t{16} << 10U;

bool shares_queue_with(const local_step& follower, const local_step& task) noexcept {
  return follower.head.kind == step_kind::task && follower.head.unit == task.head.unit;
}

void fail_released_followers(const local_step& task, const std::exception_ptr& error) noexcept {
  using enum local_step::stage;
  for (const local_step::ref& each : task.followers) {
    for (const local_step::stage unfinished : {blocked, ready, running, on_device}) {
      local_step* const follower = each.get_if(unfinished);
      if (follower != nullptr && shares_queue_with(*follower, task)) follower->input_error = error;
    }
  }
}

}  // namespace

task_runner& executor::runner_of(unit_number unit) {
  return runners_.try_emplace(unit, parts_, unit, *this).first->second;
}

void executor::on_signals(int /*source*/, task_signals head, reader& in) {
  while (in.remaining() != 0) on_signal(head.owner, take_record<edge>(in));
}

void executor::on_signal(int owner, const edge& done) {
  owner_state& of = state_of(owner);
  if (const auto found = of.steps.find(done.waiting); found != of.steps.end()) {
    satisfy(*found->second, done.input);
    start_ready_steps();
  } else if (done.waiting > of.newest_step && !of.is_lost) {
    of.early_signals.emplace(done.waiting, done.input);
  }
}

/// An input may be told of twice: by its process, and by the graph's owner.
void executor::satisfy(local_step& waiting, std::uint64_t input) {
  const auto place = std::lower_bound(waiting.inputs.begin(), waiting.inputs.end(), input << 1U);
  if (waiting.state != local_step::stage::blocked || place == waiting.inputs.end() || *place != input << 1U) return;
  *place |= 1U;
  if (--waiting.inputs_left != 0) return;
  if (waiting.head.kind == step_kind::task) {
    waiting.state = local_step::stage::ready;
    runner_of(waiting.head.unit).add(waiting);
  } else {
    waiting.state = local_step::stage::running;
    ready_transfers_.push_back(&waiting);
  }
}

/// A loop rather than recursion, since a step may end at once and make the next of a long chain ready.
void executor::start_ready_steps() {
  if (ready_transfers_.empty() || std::exchange(is_starting_, true)) return;
  while (!ready_transfers_.empty()) {
    local_step& next = *ready_transfers_.front();
    ready_transfers_.pop_front();
    transfers_.start(next);
  }
  is_starting_ = false;
}

void executor::on_queued(local_step& task) {
  task.state = local_step::stage::on_device;
  for (const local_step::ref& each : task.followers) {
    local_step* const follower = each.get_if(local_step::stage::blocked);
    if (follower != nullptr && shares_queue_with(*follower, task)) satisfy(*follower, task.head.id);
  }
}

void executor::on_end(local_step& over, const std::exception_ptr& own_error, time_point start, time_point end) {
  owner_state& owner = *over.owner;
  const byte_buffer result = std::move(over.result);
  if (owner.is_lost) return remove(over);
  if (own_error || over.input_error) {
    const std::exception_ptr error = over.input_error ? over.input_error : own_error;
    if (over.state == local_step::stage::on_device) fail_released_followers(over, error);
    memory_writer sent;
    write_exception(sent, error);
    over.state = local_step::stage::held;
    add_report(over, step_report::outcome::failed, end - start, sent.view());
    return send_reports(owner);
  }

  signal(owner, over.subscriptions);
  for (const local_step::ref& each : over.followers) {
    if (local_step* const follower = each.get_if(local_step::stage::blocked)) satisfy(*follower, over.head.id);
  }
  if (owner.reports.size() == 0) owner.oldest_report = end;
  add_report(over, step_report::outcome::done, end - start, result.view());
  const bool has_more_to_do =
      owner.steps.size() > least_steps_to_delay_for || (over.head.unit == cpu_unit && parts_.cpu_jobs.queued() != 0);
  const bool was_short = (over.head.flags & step_head::is_short) != 0;
  const bool can_wait = was_short && has_more_to_do && end - owner.oldest_report < usual_report_delay &&
                        owner.reports.size() < most_report_bytes;
  remove(over);
  if (!can_wait) send_reports(owner);
  if (was_short) {  // Its report may be kept, or a subscription come late, and what runs next may take any time.
    has_ended_short_task_ = true;
    keep_progress_thread_near(longest_report_delay);
  }
  start_ready_steps();
}

/// Neighbours in the list that are for one process share a message.
void executor::signal(const owner_state& owner, std::span<const subscription> subscriptions) {
  urgency how = urgency::normal;
  for (std::size_t i = 0; i < subscriptions.size(); ++i) {
    signal_.start(task_signals{owner.rank});
    signal_.put(subscriptions[i].awaited);
    if (subscriptions[i].is_urgent != 0) how = urgency::prompt;
    if (i + 1 < subscriptions.size() && subscriptions[i + 1].process == subscriptions[i].process) continue;
    signal_.send(parts_.messages.net(), subscriptions[i].process, std::exchange(how, urgency::normal));
  }
}

void executor::add_report(local_step& about, step_report::outcome how, duration took, bytes_view payload) {
  record_batch& reports = about.owner->reports;
  reports.start(task_reports{});
  const float seconds = std::chrono::duration<float>(took).count();
  reports.put(step_report{about.head.id, about.head.graph, about.head.slot, seconds, how,
                          static_cast<std::int16_t>(sched_getcpu()), payload.size()});
  reports.put_bytes(payload.data(), payload.size());
}

void executor::send_reports(owner_state& owner) {
  owner.reports.send(parts_.messages.net(), owner.rank, urgency::normal);
}

void executor::send_kept_reports() {
  for (auto& [rank, owner] : owners_) send_reports(owner);
  parts_.messages.net().flush();
}

void executor::keep_progress_thread_near(duration longest_nap) {
  if (progress_nap_ <= longest_nap) return;
  progress_nap_ = longest_nap;
  parts_.messages.wake_progress_thread();
}

/// The kernel tends to wake the progress thread where it slept, even beside an idle core. Moving bytes there would stop
/// the task.
void executor::keep_progress_thread_off(int core) {
  if (core != sched_getcpu()) return;
  if (progress_cores_.empty()) progress_cores_ = allowed_cpus();
  cpu_list others = progress_cores_;
  std::erase(others, core);
  if (!others.empty()) bind_to(others);
}

/// Nothing tells of a message over MPI, and the thread that would look may be in a long task.
duration executor::progress() {
  bool has_steps = false;
  bool has_reports = false;
  for (auto& [rank, owner] : owners_) {
    if (now() - owner.oldest_report >= 2 * usual_report_delay) send_reports(owner);
    has_steps |= !owner.steps.empty();
    has_reports |= owner.reports.size() != 0;
  }
  const auto on_cpu = runners_.find(cpu_unit);
  if (on_cpu != runners_.end() && (arrivals_awaited_ != 0 || parts_.messages.net().needs() == attention::constant)) {
    keep_progress_thread_off(on_cpu->second.busy_core());
  }
  const bool may_get_orders_unseen = has_steps && parts_.messages.net().needs() != attention::when_rung;
  progress_nap_ = duration::max();
  if (std::exchange(has_ended_short_task_, false) || has_reports) progress_nap_ = longest_report_delay;
  if (may_get_orders_unseen) progress_nap_ = 1ms;
  if (arrivals_awaited_ != 0) progress_nap_ = nap_before_arrival;
  return progress_nap_;
}

bool executor::idle() const noexcept {
  const auto is_served = [](const auto& entry) { return entry.second.steps.empty(); };
  return std::all_of(owners_.begin(), owners_.end(), is_served);
}

}  // namespace ferry::detail
