#include "task/owner/error_log.hpp"

#include "base/text.hpp"
#include "runtime/errors/uncollected.hpp"

namespace ferry::detail {
namespace {

bool is_collected(const failure& root) noexcept { return root.collected_up_to >= root.last_failed; }

}  // namespace

void error_log::add(const shared_failure& why, std::uint64_t task) {
  failure& root = *root_of(why);
  if (task <= root.collected_up_to) return;
  const bool is_listed = !is_collected(root);
  root.last_failed = std::max(root.last_failed, task);
  if (is_listed && root.first_failed < task) return;

  by_first_task_.erase(std::exchange(root.first_failed, task));
  by_first_task_.emplace(task, why);
  if (by_first_task_.size() >= next_trim_) trim();
}

/// One that a future or poisoned data still holds may yet be collected, and takes no more memory here.
void error_log::trim() {
  forget_collected();
  std::size_t place = 0;
  not_kept_ += std::erase_if(
      by_first_task_, [&place](const auto& entry) { return ++place > most_kept && entry.second.use_count() == 1; });
  next_trim_ = 2 * std::max(by_first_task_.size(), most_kept);
}

void error_log::forget_collected() {
  std::erase_if(by_first_task_, [](const auto& entry) { return is_collected(*root_of(entry.second)); });
}

std::exception_ptr error_log::collect_first(std::uint64_t last_serial) {
  while (!by_first_task_.empty() && is_collected(*root_of(by_first_task_.begin()->second))) {
    by_first_task_.erase(by_first_task_.begin());
  }
  if (by_first_task_.empty() && not_kept_ != 0) {
    return std::make_exception_ptr(make_error(std::exchange(not_kept_, 0),
                                              " more tasks have failed. A graph keeps the first ", most_kept,
                                              " errors; keep the futures to see the others"));
  }
  if (by_first_task_.empty()) return nullptr;
  const shared_failure& first = by_first_task_.begin()->second;
  collect(first, last_serial);
  return first->error;
}

void error_log::report() {
  forget_collected();
  if (!by_first_task_.empty()) {
    const std::size_t others = by_first_task_.size() - 1 + not_kept_;
    const failure& first = *by_first_task_.begin()->second;
    report_uncollected(concat("an error that nobody collected, from ", first.thrown_by.empty() ? "a task" : "the task ",
                              first.thrown_by, ": ", describe_exception(first.error),
                              others != 0 ? concat(" (and ", others, " more)") : ""));
  } else if (not_kept_ != 0) {
    report_uncollected(concat(not_kept_, " errors that nobody collected, from tasks"));
  }
  *this = {};
}

}  // namespace ferry::detail
