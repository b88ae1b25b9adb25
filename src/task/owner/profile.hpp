#pragma once

#include "runtime/process_table.hpp"
#include "task/plan/machine.hpp"

#include <ferry/graph.hpp>

#include <string>
#include <vector>

namespace ferry::detail {

/// What placement takes from a file of `ferry probe --json`, for one target.
struct measured_target {
  std::string kind;
  std::string name;
  double cores;
  double speed;    ///< In cores of the host.
  bool is_remote;  ///< It was on another node than the host.
  link_speed link;
};

using machine_profile = std::vector<measured_target>;

/// With no path it is empty. Throws `ferry::error` if the file cannot be read, or is no profile.
machine_profile read_profile(const std::string& path);

/// Describes the targets of a graph of this process to its planner. Needs no lock, and may wait.
machine describe_machine(const process_table& peers, std::vector<target> targets, const graph_options& settings,
                         const machine_profile& profile);

}  // namespace ferry::detail
