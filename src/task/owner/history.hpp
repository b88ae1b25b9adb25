#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace ferry::detail {

struct task_history {
  std::string name;
  std::string fate;  ///< Empty until it is over.
  bool has_failed = false;
  std::vector<std::uint64_t> after;
};

/// Every task of a graph, by its serial.
using graph_history = std::map<std::uint64_t, task_history>;

std::string as_dot(const graph_history& tasks);

}  // namespace ferry::detail
