#include "task/loop_run/device_turns.hpp"

#include "base/bits.hpp"
#include "base/scope_exit.hpp"
#include "gpu/device_server.hpp"

#include <algorithm>
#include <set>

namespace ferry::detail {
namespace {

bool changes_blocks(const member_plan& plan) {
  return std::ranges::any_of(plan.arrays, [](const array_plan& each) { return each.allocates || each.frees; });
}

}  // namespace

device_turns::device_turns(device_server& device, function_job& job, member_context& member,
                           std::function<void()> on_confirmed)
    : device_(device), job_(job), member_(member), on_confirmed_(std::move(on_confirmed)) {}

/// A trace times every loop.
bool device_turns::is_plain(const part_runner& runner, const received_command& command) const {
  const member_plan& plan = runner.plan();
  if (command.has(loop_command::is_checked | loop_command::is_timed) || member_.parts.trace.is_on()) return false;
  if (plan.aim != member_plan::purpose::run || plan.loop.result_size != 0 || changes_blocks(plan)) return false;
  return plan.sends.empty() && plan.receives.empty() && plan.contributes.empty() && plan.collects.empty();
}

/// A kernel's arguments must follow from its plan and its values, and the host must have nothing to check for it.
void device_turns::add_plain(part_runner& runner, received_command command) {
  const bool may_recur = can_replay_ && command.inputs.empty() && !command.has(loop_command::has_preconditions) &&
                         !runner.plan().part.empty();
  launches_.push_back(may_recur ? cache_.identify(command.plan, command.values.view()) : unique_launch);
  waiting_.push_back({&runner, std::move(command)});
}

void device_turns::run_alone(part_runner& runner, const received_command& command) {
  drop_forgotten();
  const unlocked while_running(runtime_lock);
  if (changes_blocks(runner.plan())) cache_.forget_recordings();
  turn taken{{{command.number}}};
  const scope_exit followed([&] { end_turn(std::move(taken)); });
  begin_turn(runner, command.number);
  runner.execute(command);
}

void device_turns::run_plain() {
  drop_forgotten();
  const unlocked while_running(runtime_lock);
  const replay_cache::choice chosen = cache_.choose(launches_);
  turn taken{std::vector<queued_loop>(chosen.count)};
  for (std::size_t i = 0; i < chosen.count; ++i) taken.loops[i].number = waiting_[i].command.number;
  const scope_exit followed([&] { end_turn(std::move(taken)); });
  begin_turn(*waiting_.front().runner, taken.loops.front().number);
  if (chosen.kind == replay_cache::choice::action::launch || !try_to_replay(chosen.recording, taken)) launch(taken);

  const auto count = static_cast<std::ptrdiff_t>(chosen.count);
  waiting_.erase(waiting_.begin(), waiting_.begin() + count);
  launches_.erase(launches_.begin(), launches_.begin() + count);
}

void device_turns::drop_forgotten() {
  while (!forgotten_.empty()) {
    const std::uint64_t plan = take_last(forgotten_);
    const unlocked while_freeing(runtime_lock);
    cache_.forget_plan(plan);
  }
}

void device_turns::begin_turn(const part_runner& first, std::uint64_t number) {
  static const callable_identity no_function;
  std::exception_ptr loss;
  try {
    device_.hardware.begin_call(first.function() != nullptr ? first.function()->identity : no_function);
  } catch (...) {
    loss = std::current_exception();
  }
  if (loss) member_.channel.give_up(number, loss);
}

void device_turns::end_turn(turn taken) {
  {
    const runtime_guard lock(runtime_lock);
    for (std::size_t i = 0; i < taken.loops.size(); ++i) member_.channel.note_unconfirmed();
  }
  auto confirm = [this, taken = std::move(taken)](const device_server::finished_work& work) {
    for (const queued_loop& each : taken.loops) {
      const std::exception_ptr own = each.errors ? each.errors->take() : nullptr;
      member_.channel.confirm(each.number, work.error ? work.error : own);
    }
    if (taken.replayed) taken.replayed->is_queued = false;
    on_confirmed_();
  };
  device_.follow_work(job_, nullptr, {}, std::move(confirm));
}

void device_turns::launch(turn& taken) {
  for (std::size_t i = 0; i < taken.loops.size(); ++i) {
    waiting_[i].runner->execute(waiting_[i].command);
    taken.loops[i].errors = device_.hardware.detach_errors();
  }
}

/// Records them first if `recording` is null. Returns false if none of them has been queued.
bool device_turns::try_to_replay(std::shared_ptr<recorded_loops> recording, turn& taken) {
  if (recording && recording->is_queued) {
    const runtime_guard lock(runtime_lock);
    member_.channel.await([&] { return !recording->is_queued; });
  }
  const auto may_run = [this](const queued_loop& each) { return member_.channel.may_run(each.number); };
  if (!can_replay_ || !std::ranges::all_of(taken.loops, may_run)) return false;
  try {
    if (!recording) recording = record(taken.loops.size());
    if (!pin_blocks(*recording)) {
      cache_.forget_recordings();
      return false;
    }
    recording->kernels->replay();
  } catch (...) {  // If the loops or the device are at fault, the launches will say so.
    can_replay_ = false;
    cache_.forget_recordings();
    return false;
  }
  for (std::size_t i = 0; i < taken.loops.size(); ++i) taken.loops[i].errors = recording->errors[i];
  recording->is_queued = true;
  taken.replayed = std::move(recording);
  return true;
}

std::shared_ptr<recorded_loops> device_turns::record(std::size_t count) {
  auto made = std::make_shared<recorded_loops>();
  made->kernels = device_.hardware.driver().record([&] {
    for (std::size_t i = 0; i < count; ++i) {
      waiting_[i].runner->launch(waiting_[i].command);
      made->launches.push_back(launches_[i]);
      made->plans.push_back(waiting_[i].command.plan);
      made->errors.push_back(device_.hardware.detach_errors());
    }
  });
  std::set<std::shared_ptr<std::byte>> blocks;
  for (const pinned_region& each : job_.uploads) blocks.insert(each.device_block);
  made->blocks.assign(blocks.begin(), blocks.end());
  cache_.add(made);
  return made;
}

/// Until the turn is confirmed. Returns false if one is gone.
bool device_turns::pin_blocks(const recorded_loops& recording) {
  for (const std::weak_ptr<std::byte>& each : recording.blocks) {
    std::shared_ptr<std::byte> block = each.lock();
    if (!block) return false;
    job_.uploads.push_back({.device_block = std::move(block)});
  }
  return true;
}

}  // namespace ferry::detail
