#include "runtime/errors/uncollected.hpp"

#include "base/text.hpp"
#include "base/thread_context.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <mutex>

namespace ferry::detail {
namespace {

struct error_registry {
  std::mutex mutex;
  error_summary summary;
  std::atomic<bool> has_dropped{false};
  std::atomic<pid_t> judged_process{0};  ///< A forked child is not to blame for its parent's errors.
};

/// Never destroyed, since static futures may be dropped at any point of an exit.
error_registry& error_records() {
  static error_registry& only = *new error_registry;
  return only;
}

/// glibc lets an exit handler call `exit`, and then runs the remaining handlers with the new status.
void fail_if_errors_were_dropped(int status, void* /*unused*/) {
  error_registry& records = error_records();
  if (records.judged_process != getpid()) return;
  report_held_errors();
  std::unique_lock lock(records.mutex);
  records.judged_process = 0;
  if (status != EXIT_SUCCESS || !records.summary.has_failed) return;
  lock.unlock();
  std::exit(EXIT_FAILURE);
}

/// Needs the records' mutex.
void judge_at_exit(error_registry& records) {
  records.has_dropped = true;
  if (records.judged_process.exchange(getpid()) != getpid()) on_exit(fail_if_errors_were_dropped, nullptr);
}

void merge_history(error_registry& records, std::uint64_t cause, const error_summary::history& added) {
  error_summary::history& known = records.summary.by_cause[cause];
  if (known.last_dropped <= known.last_collected && added.last_dropped > known.last_dropped) known.text = added.text;
  known.last_dropped = std::max(known.last_dropped, added.last_dropped);
  known.last_collected = std::max(known.last_collected, added.last_collected);
  if (known.last_dropped > known.last_collected) judge_at_exit(records);
}

}  // namespace

void report_uncollected(std::string_view text) {
  report(text);
  merge_error_summary({.has_failed = true, .by_cause = {}});
}

void report_uncollected(std::string_view origin, const std::exception_ptr& error) {
  if (is_cancellation(error)) return;
  std::string text = concat("an error that nobody collected", origin.empty() ? "" : ", from ", origin, ": ",
                            describe_exception(error));
  if (const error_mark mark = mark_of(error)) {
    hold_uncollected(mark, std::move(text));
  } else {
    report_uncollected(text);
  }
}

void hold_uncollected(error_mark mark, std::string text) {
  error_registry& records = error_records();
  const std::lock_guard lock(records.mutex);
  merge_history(records, mark.cause, {mark.occurrence, 0, std::move(text)});
}

void note_collected(error_mark mark) {
  if (!mark) return;
  error_registry& records = error_records();
  const std::lock_guard lock(records.mutex);
  merge_history(records, mark.cause, {0, mark.occurrence, {}});
}

bool is_collected(error_mark mark) {
  error_registry& records = error_records();
  const std::lock_guard lock(records.mutex);
  const auto found = records.summary.by_cause.find(mark.cause);
  return found != records.summary.by_cause.end() && found->second.last_collected >= mark.occurrence;
}

void rethrow_collected(const std::exception_ptr& error) {
  if (!this_thread_context().passes_errors_on) note_collected(mark_of(error));
  std::rethrow_exception(error);
}

error_mark new_mark(int own_rank) {
  constexpr unsigned serial_bits = 40;
  static constinit std::atomic<std::uint64_t> last_serial{0};
  return {(static_cast<std::uint64_t>(own_rank) + 1) << serial_bits | ++last_serial, 1};
}

bool has_dropped_errors() noexcept { return error_records().has_dropped; }

error_summary take_error_summary() {
  error_registry& records = error_records();
  const std::lock_guard lock(records.mutex);
  records.has_dropped = false;
  error_summary taken = std::exchange(records.summary, {});
  for (const auto& [cause, history] : taken.by_cause) {
    if (history.last_collected != 0) records.summary.by_cause[cause].last_collected = history.last_collected;
  }
  return taken;
}

void merge_error_summary(const error_summary& other) {
  error_registry& records = error_records();
  const std::lock_guard lock(records.mutex);
  for (const auto& [cause, history] : other.by_cause) merge_history(records, cause, history);
  records.summary.has_failed |= other.has_failed;
  if (other.has_failed) judge_at_exit(records);
}

void forget_error_causes() {
  report_held_errors();
  error_registry& records = error_records();
  const std::lock_guard lock(records.mutex);
  records.summary.by_cause.clear();
}

void report_held_errors() {
  error_registry& records = error_records();
  const std::lock_guard lock(records.mutex);
  for (auto& [cause, history] : records.summary.by_cause) {
    if (history.last_dropped <= history.last_collected) continue;
    report(history.text);
    history.last_collected = history.last_dropped;
    records.summary.has_failed = true;
  }
}

}  // namespace ferry::detail
