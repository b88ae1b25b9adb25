#pragma once

#include "offload/roster.hpp"
#include "task/own/profile.hpp"
#include "task/plan/machine.hpp"

#include <ferry/graph.hpp>

namespace ferry::detail {

struct surveyed_machine {
  machine described;
  std::size_t memory = 0;  ///< Of all its nodes.
  bool mixes_isas = false;
};

/// Describes the targets of a graph of this process to its planner. Needs no lock, and may wait.
surveyed_machine survey(const roster& peers, std::vector<target> targets, const graph_options& settings,
                        const machine_profile& profile);

}  // namespace ferry::detail
