#include "task/plan/step_table.hpp"

#include <algorithm>

namespace ferry::detail {
namespace {

/// Steps take turns, so each would otherwise come to hold the longest list that any has had.
template <class T>
void clear_for_reuse(std::vector<T>& list) noexcept {
  constexpr std::size_t most_kept = 128;
  list.clear();
  if (list.capacity() > most_kept) list = std::vector<T>();
}

}  // namespace

step& step_table::make(step_kind kind) {
  if (spare_.empty()) {
    spare_.push_back(&steps_.emplace_back());
    spare_.back()->slot = static_cast<std::uint32_t>(steps_.size() - 1);
  }
  step& made = *spare_.back();
  spare_.pop_back();
  made.serial = ++counters_.last_serial;
  made.kind = kind;
  return made;
}

void step_table::recycle(step& retired) {
  retired.serial = retired.id = 0;
  retired.state = step_state::waiting;
  retired.is_relayed = retired.is_placed = retired.is_held = false;
  retired.process = retired.worker = retired.pinned_to = nobody;
  retired.unissued_inputs = 0;
  retired.for_task = 0;
  clear_for_reuse(retired.inputs);
  clear_for_reuse(retired.sources);
  clear_for_reuse(retired.followers);
  retired.uses.clear();
  retired.error.reset();
  retired.seconds = retired.finish_time = 0;
  spare_.push_back(&retired);
}

std::vector<step*> step_table::issued() {
  std::vector<step*> found;
  for (step& each : steps_) {
    if (each.state == step_state::issued) found.push_back(&each);
  }
  return found;
}

void step_table::seal(step& planned) noexcept {
  std::ranges::sort(planned.sources);
  planned.id = ++counters_.last_id;
  planned.state = step_state::issued;
  for (input& each : planned.inputs) {
    const step* const before = each.from.get();
    const bool is_finished = before == nullptr || before->state == step_state::finished;
    if (before == nullptr || (is_finished && !before->error)) continue;
    each.id = before->id;
    each.process = is_finished || before->is_relayed ? nobody : before->process;
  }
}

void step_table::issue(step& planned, int process) {
  planned.process = process;
  seal(planned);
  sink_.issue(planned);
}

}  // namespace ferry::detail
