#pragma once

#include "task/plan/array_record.hpp"
#include "task/plan/step.hpp"

#include <deque>

namespace ferry::detail {

/// Several planners can share these, so that their steps differ in both.
struct step_counters {
  std::uint64_t last_serial = 0;
  std::uint64_t last_id = 0;
};

/// Owns the pending steps and the edges between them. A step is reused once it has retired, so that a steady stream
/// of tasks allocates nothing.
class step_table {
 public:
  step_table(plan_sink& sink, step_counters& counters) : sink_(sink), counters_(counters) {}

  step& make(step_kind kind);
  void recycle(step& retired);

  static void add_use(step& user, const use& added) { count_use(user.uses.emplace_back(added)); }

  static void add_use(step& user, array_record& array, std::span<const index_interval> axes, bool reads, bool writes) {
    count_use(user.uses.emplace_back(array, axes, reads, writes));
  }

  static void end_use(const use& over) noexcept {
    --over.array->pending_uses;
    over.array->pending_writes -= over.writes ? 1U : 0U;
  }

  /// `later` must not have been issued. Does nothing if `earlier` has retired.
  static void order(step_ref earlier, step& later) {
    step* const before = earlier.get();
    if (before == nullptr || before == &later) return;
    if (!before->followers.empty() && before->followers.back() == &later) return;
    before->followers.push_back(&later);
    later.inputs.push_back({earlier});
    ++later.unretired_inputs;
    later.unissued_inputs += before->state == step_state::waiting ? 1 : 0;
    later.unretired_tasks += before->is_users() ? 1U : 0U;
  }

  /// The same, and `later` fails if `earlier` does.
  static void feed(step_ref earlier, step& later) {
    const step* const before = earlier.get();
    if (before == nullptr) return;
    if (!before->is_users() || !later.is_users()) order(earlier, later);  // A reader follows its writer already.
    if (later.sources.empty() || later.sources.back() != earlier.serial) later.sources.push_back(earlier.serial);
  }

  /// Gives it its ID, and says who tells it of each input.
  void seal(step& planned) noexcept;

  /// Seals it and hands it to that process.
  void issue(step& planned, int process);

  /// The pending step with that ID, or null.
  [[nodiscard]] step* find(std::uint32_t slot, std::uint64_t id) {
    return slot < steps_.size() && steps_[slot].serial != 0 && steps_[slot].id == id ? &steps_[slot] : nullptr;
  }

  /// Those that have been issued and are not finished.
  [[nodiscard]] std::vector<step*> issued();
  [[nodiscard]] std::size_t size() const noexcept { return steps_.size() - spare_.size(); }

 private:
  static void count_use(const use& added) noexcept {
    ++added.array->pending_uses;
    added.array->pending_writes += added.writes ? 1U : 0U;
  }

  plan_sink& sink_;
  step_counters& counters_;
  std::deque<step> steps_;
  std::vector<step*> spare_;
};

}  // namespace ferry::detail
