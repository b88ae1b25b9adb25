#pragma once

#include "task/plan/step.hpp"

namespace ferry::detail {

/// Makes a new task follow the earlier ones that it conflicts with: the last writer of what it reads, and the readers
/// since then of what it writes. If `history` is not null it hears of each, even of those that have retired.
void follow_conflicts(step& task, plan_sink* history);

}  // namespace ferry::detail
