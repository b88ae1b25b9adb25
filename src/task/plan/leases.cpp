// Hands an array to the graph's loops, and takes it back.
#include "task/plan/planner.hpp"

#include <limits>

namespace ferry::detail {

step& planner::draft_lease(array_record& array) {
  step& wanted = steps_.make(step_kind::lease);
  wanted.priority = std::numeric_limits<int>::max();
  step_table::add_use(wanted, {&array, array.whole, true, true});
  return wanted;
}

/// Its tasks have been issued. It follows the copies that no task does, too.
void planner::place_lease(step& wanted) {
  array_record& array = *wanted.uses.front().array;
  blocks_.evict(array, wanted, planned_time_);
  if (!array.whole.empty()) {
    array.directory.look(array.whole, [&wanted](const directory_entry& part, const box& /*where*/) {
      for (const replica& each : part.replicas) step_table::order(each.made_by, wanted);
    });
  }
  wanted.is_placed = true;
  if (wanted.unretired_inputs == 0) sink_.grant(wanted);
}

void planner::end_lease(step& granted) {
  has_poison_ = has_poison_ || coherence::poison_for(granted) != nullptr;
  granted.is_placed = false;
  steps_.seal(granted);
  note_issued(granted);
  finish(granted, 0);
}

}  // namespace ferry::detail
