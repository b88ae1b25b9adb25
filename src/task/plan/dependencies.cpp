#include "task/plan/dependencies.hpp"

#include "task/plan/step_table.hpp"

namespace ferry::detail {
namespace {

void forget_retired(usage& part) {
  if (part.writer.get() == nullptr) part.writer = {};
  prune(part.readers);
}

class conflict_finder {
 public:
  conflict_finder(step& task, bool keeps_history) : task_(task), keeps_history_(keeps_history) {}

  void add(const use& used, usage& part) {
    // A writer that follows the readers follows their writer too, but history names where data comes from.
    if (used.reads || part.readers.empty()) follow(part.writer);
    if (used.writes) {
      for (const step_ref& reader : part.readers) follow(reader);
      part.readers.clear();
      part.writer = task_.ref();
    } else if (keeps_history_) {
      part.readers.push_back(task_.ref());
    } else {
      append_pruning(part.readers, task_.ref());
    }
  }

  void tell(plan_sink& history) {
    std::sort(earlier_.begin(), earlier_.end());
    earlier_.erase(std::unique(earlier_.begin(), earlier_.end()), earlier_.end());
    for (const std::uint64_t serial : earlier_) history.note_dependency(serial, task_.serial);
  }

 private:
  void follow(step_ref earlier) {
    step_table::order(earlier, task_);
    if (keeps_history_ && earlier.serial != 0) earlier_.push_back(earlier.serial);
  }

  step& task_;
  bool keeps_history_;
  std::vector<std::uint64_t> earlier_;
};

}  // namespace

void follow_conflicts(step& task, plan_sink* history) {
  conflict_finder finder(task, history != nullptr);
  for (const use& used : task.uses) {
    if (used.where.size() == 0) continue;
    region_map<usage>& usages = used.array->usages;
    usages.tidy_if_due([history](usage& part) {
      if (history == nullptr) forget_retired(part);
    });
    usages.visit(used.where, [&](usage& part, const box& /*where*/) { finder.add(used, part); });
  }
  if (history != nullptr) finder.tell(*history);
}

}  // namespace ferry::detail
