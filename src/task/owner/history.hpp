#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace ferry::detail {

/// Every task of a graph, and its dependencies. Tasks are known by their serials.
class graph_history {
 public:
  void add_task(std::uint64_t task, std::string name) { tasks_[task].name = std::move(name); }
  void add_dependency(std::uint64_t earlier, std::uint64_t later) { tasks_[later].after.push_back(earlier); }
  void note_end(std::uint64_t task, std::string fate, bool has_failed);

  [[nodiscard]] std::string as_dot() const;

 private:
  struct entry {
    std::string name;
    std::string fate;
    bool has_failed = false;
    std::vector<std::uint64_t> after;
  };

  std::map<std::uint64_t, entry> tasks_;
};

}  // namespace ferry::detail
