#pragma once

#include "runtime/process_table.hpp"
#include "task/plan/machine.hpp"

#include <ferry/graph.hpp>

#include <optional>
#include <string>
#include <vector>

namespace ferry::detail {

/// What placement takes from a file of `ferry probe --json`.
class machine_profile {
 public:
  struct entry {
    std::string kind;
    std::string name;
    double cores;
    double speed;    ///< In cores of the host.
    bool is_remote;  ///< It was on another node than the host.
    link_speed link;
  };

  /// With no path it knows nothing. Throws `ferry::error` if the file cannot be read, or is no profile.
  explicit machine_profile(const std::string& path);

  /// Of the same model, since the next job may get other nodes. A CPU's speed is scaled to its share of the cores.
  [[nodiscard]] std::optional<entry> find(device kind, const target_info& about) const;

  /// Between two nodes.
  [[nodiscard]] std::optional<link_speed> network() const;

 private:
  std::vector<entry> entries_;
};

/// Describes the targets of a graph of this process to its planner. Needs no lock, and may wait.
machine describe_machine(const process_table& peers, std::vector<target> targets, const graph_options& settings,
                         const machine_profile& profile);

}  // namespace ferry::detail
