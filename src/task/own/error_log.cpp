#include "task/own/error_log.hpp"

#include "base/text.hpp"

namespace ferry::detail {
namespace {

bool is_collected(const failure& root) noexcept { return root.collected_up_to >= root.last_victim; }

}  // namespace

void error_log::add(const shared_failure& why, std::uint64_t task) {
  failure& root = *root_of(why);
  if (task <= root.collected_up_to) return;
  const bool is_listed = !is_collected(root);
  root.last_victim = std::max(root.last_victim, task);
  if (is_listed && root.first_victim < task) return;

  by_first_task_.erase(std::exchange(root.first_victim, task));
  by_first_task_.emplace(task, why);
  if (by_first_task_.size() < 2 * most_kept) return;
  forget_collected();
  for (; by_first_task_.size() > most_kept; ++not_kept_) by_first_task_.erase(std::prev(by_first_task_.end()));
}

void error_log::forget_collected() {
  std::erase_if(by_first_task_, [](const auto& entry) { return is_collected(*root_of(entry.second)); });
}

std::exception_ptr error_log::collect_first(std::uint64_t last_serial) {
  forget_collected();
  if (by_first_task_.empty() && not_kept_ != 0) {
    return std::make_exception_ptr(make_error(std::exchange(not_kept_, 0),
                                              " more tasks have failed. A graph keeps the first ", most_kept,
                                              " errors; take the others from their futures"));
  }
  if (by_first_task_.empty()) return nullptr;
  const shared_failure& first = by_first_task_.begin()->second;
  collect(first, last_serial);
  return first->error;
}

std::string error_log::describe() {
  forget_collected();
  if (by_first_task_.empty()) return {};
  const std::size_t others = by_first_task_.size() - 1 + not_kept_;
  return concat(
      "an error that nobody collected, from a task: ", describe_exception(by_first_task_.begin()->second->error),
      others != 0 ? concat(" (and ", others, " more)") : "");
}

}  // namespace ferry::detail
