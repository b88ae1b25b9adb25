#pragma once

#include "runtime/process_table.hpp"
#include "task/own/profile.hpp"
#include "task/plan/machine.hpp"

#include <ferry/graph.hpp>

namespace ferry::detail {

struct surveyed_machine {
  machine described;
  std::vector<std::size_t> memory;  ///< By space. 0 for a device.
  bool mixes_isas = false;
};

/// Describes the targets of a graph of this process to its planner. Needs no lock, and may wait.
surveyed_machine survey(const process_table& peers, std::vector<target> targets, const graph_options& settings,
                        const machine_profile& profile);

}  // namespace ferry::detail
