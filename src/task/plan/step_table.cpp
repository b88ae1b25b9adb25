#include "task/plan/step_table.hpp"

namespace ferry::detail {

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
  retired.is_relayed = retired.is_held = false;
  retired.process = retired.worker = retired.pinned_to = nobody;
  retired.unissued_inputs = 0;
  retired.for_task = 0;
  retired.inputs.clear();
  retired.sources.clear();
  retired.followers.clear();
  retired.uses.clear();
  retired.error.reset();
  retired.seconds = retired.finish_time = 0;
  spare_.push_back(&retired);
}

void step_table::seal(step& planned) noexcept {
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
