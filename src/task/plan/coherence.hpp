#pragma once

#include "task/plan/step_table.hpp"

#include <functional>
#include <optional>

namespace ferry::detail {

/// Knows where each element is up to date, and issues the copies that bring the stale ones to where they are needed.
///
/// A node exchanges data with other nodes, and a device with its node and with the devices that its process can copy
/// from. A longer way is a chain of those, and leaves a copy at each stop.
///
/// A copy waits only for the step that made its source. That is enough to overwrite its destination: the task that
/// produced the data has followed all that read an older value, anywhere.
class coherence {
 public:
  coherence(const machine& described, step_table& steps);

  /// The first poison on what the task reads, or null.
  static shared_failure poison_for(const step& task);

  /// Brings what the task reads to `used.at`, and leaves that the only copy of what it writes. The task's process must
  /// be set.
  void prepare(step& task, const use& used, double now);

  /// For a task that will not run.
  static void skip(step& task, const use& written);

  /// Copies to its node what is nowhere else, then forgets what the block holds.
  void evacuate(device_block& block, std::uint64_t for_task, double now);

  /// Takes back what a failed step was to make.
  static void undo(step& failed);

  /// Forgets the copies in the part for which `is_gone(replica)`. What is then nowhere is poisoned.
  static void lose(array_record& array, const box& part, const shared_failure& why,
                   const std::function<bool(const replica&)>& is_gone);

  /// Returns the spaces that nobody can reach any more.
  std::vector<int> lose_process(int process);

 private:
  struct piece {
    box where;
    replica source;
  };

  struct fetch_request {
    array_record& array;
    place to;
    int process;  ///< That which needs the data.
    std::uint64_t for_task;
    double now;
  };

  void fetch(const fetch_request& wanted, const box& where);
  [[nodiscard]] const replica& choose_source(const directory_entry& part, const fetch_request& wanted) const;
  [[nodiscard]] std::optional<int> stop_between(place from, place to) const;
  [[nodiscard]] bool copies_directly(const memory_space& from, const memory_space& to) const;
  [[nodiscard]] int process_at(const replica& source, const fetch_request& wanted);
  void move(const fetch_request& wanted, const piece& moved);
  static void join_neighbours(std::vector<piece>& pieces);

  const machine& machine_;
  step_table& steps_;
  std::vector<std::vector<int>> live_processes_;  ///< By space, like the next.
  std::vector<double> link_free_at_;
  std::size_t turn_ = 0;
};

}  // namespace ferry::detail
