#pragma once

#include "task/plan/machine.hpp"

#include <ferry/target.hpp>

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

  /// Knows nothing.
  machine_profile() = default;

  /// Throws `ferry::error` if the file cannot be read, or is no profile.
  explicit machine_profile(const std::string& path);

  /// Of the same model, since the next job may get other nodes. A CPU's speed is scaled to its share of the cores.
  [[nodiscard]] std::optional<entry> find(device kind, const target_info& about) const;

  /// Between two nodes.
  [[nodiscard]] std::optional<link_speed> network() const;

 private:
  std::vector<entry> entries_;
};

}  // namespace ferry::detail
