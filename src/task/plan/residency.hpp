#pragma once

#include "task/plan/coherence.hpp"

#include <map>

namespace ferry::detail {

/// Finds room on devices for the slices of tasks, and evicts what has been unused for longest.
///
/// Each slice lies within one block. Blocks may overlap, as those of tiles with halos do; coherence then treats them
/// as separate places. A device does its allocations and frees in the order issued, so it never holds more than
/// planned.
class residency {
 public:
  residency(const machine& described, step_table& steps, coherence& data)
      : machine_(described), steps_(steps), data_(data) {}

  /// What the task takes of a device at least.
  static std::size_t footprint_of(const step& task) noexcept;

  /// Sets the place of each of the task's uses. Its footprint must be within the device's capacity.
  void find_room(step& task, int space, double now);

  /// Frees an array's blocks, with what they hold.
  void drop(array_record& array);

  /// The same, after copying to their nodes what is nowhere else. `waiting` follows all that.
  void evict(array_record& array, step& waiting, double now);

  void undo(const step& failed_allocation);

  /// Forgets a device's blocks. Coherence must have forgotten what they hold.
  void lose(int space);

 private:
  struct device_state {
    block_list blocks;  ///< The least recently used first.
    std::size_t bytes_used = 0;
    step_ref last_change;
  };

  std::size_t claim_blocks(step& task, int space, bool only_exact);
  void allocate(step& task, const use& used, int space, double now);
  [[nodiscard]] box bounds_for(const step& task, const use& used, int space);
  std::optional<block_list::iterator> find_block(const use& used, int space, bool only_exact);
  static std::vector<block_list::iterator> all_blocks_of(array_record& array);
  void issue_change(step& change, device_block& block);
  void free(block_list::iterator block);
  void remove(block_list::iterator block);

  const machine& machine_;
  step_table& steps_;
  coherence& data_;
  std::map<int, device_state> devices_;
};

}  // namespace ferry::detail
