// Which earlier tasks a new one must follow.
#include "task/plan/planner.hpp"

#include <set>

namespace ferry::detail {
namespace {

class conflict_finder {
 public:
  conflict_finder(step& task, bool keeps_history) : task_(task), keeps_history_(keeps_history) {}

  void add(const use& used) {
    usage_map& usages = used.array->usages;
    usage_map::layer& own = usages.layer_for(used.where);
    usages.for_each_layer_but(own, [&](usage_map::layer& other) { follow_in(other, used); });

    compact(own);
    const std::size_t parts_before = own.part_count();
    std::size_t readers_added = 0;
    own.visit(used.where, [&](usage& part, const box& /*where*/) {
      follow_users(part, used);
      if (used.writes) {
        part.readers.clear();
        part.writer = task_.ref();
        return;
      }
      readers_added += own.part_count() != parts_before ? 1 + part.readers.size() : 1;  // A cut copies the readers.
      if (keeps_history_) {
        part.readers.push_back(task_.ref());
      } else {
        append_pruning(part.readers, task_.ref());
      }
    });
    usages.note_growth(own.part_count() - parts_before, readers_added);
  }

  std::set<std::uint64_t> history;  ///< The serials of all that it follows, if that is kept.

 private:
  void compact(usage_map::layer& layer) const {
    layer.compact_if_due([this](usage& part) {
      if (keeps_history_) return;
      if (part.writer.get() == nullptr) part.writer = {};
      prune(part.readers);
    });
  }

  /// For a layer that the use is not noted in. A write erases what it supersedes there.
  void follow_in(usage_map::layer& other, const use& used) {
    if (!used.writes && !keeps_history_ && used.array->pending_writes == 0) return;
    compact(other);
    bool is_used = false;
    other.look(used.where, [&](const usage& part, const box& /*where*/) {
      follow_users(part, used);
      is_used = is_used || part.writer.serial != 0 || !part.readers.empty();
    });
    if (!used.writes || !is_used) return;
    other.visit(used.where, [](usage& part, const box& /*where*/) {
      part.readers.clear();
      part.writer = {};
    });
  }

  void follow_users(const usage& part, const use& used) {
    // A writer that follows the readers follows their writer too, but history names where data comes from.
    if (used.reads || part.readers.empty()) follow(part.writer);
    if (!used.writes) return;
    for (const step_ref& reader : part.readers) follow(reader);
  }

  void follow(step_ref earlier) {
    step_table::order(earlier, task_);
    if (keeps_history_ && earlier.serial != 0) history.insert(earlier.serial);
  }

  step& task_;
  bool keeps_history_;
};

}  // namespace

/// The task follows the earlier ones that it conflicts with: the last writer of what it reads, and the readers since
/// then of what it writes. If history is kept the sink hears of each, even of those that have retired.
void planner::submit(step& task) {
  conflict_finder finder(task, keeps_history_);
  for (const use& used : task.uses) {
    if (!used.where.empty()) finder.add(used);
  }
  for (const std::uint64_t earlier : finder.history) sink_.note_dependency(earlier, task.serial);
  if (task.unissued_inputs == 0) frontier_.push(task);
}

}  // namespace ferry::detail
