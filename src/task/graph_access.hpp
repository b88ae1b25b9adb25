// What files need of a graph, beside <ferry/detail/task/task_messages.hpp>. These take the planning lock themselves,
// and throw `ferry::error` if the graph cannot be used.
#pragma once

#include "task/owner/graph_state.hpp"

namespace ferry::detail {

/// The one that has made the array. Destroying the result does not close it.
graph_holder graph_of(const array_part& part);

/// As it was when the graph was made.
const machine& machine_of(graph_holder* graph);

/// Waits for all its tasks and loops so far, and leaves their errors uncollected.
void await_tasks(graph_holder* graph);

}  // namespace ferry::detail
