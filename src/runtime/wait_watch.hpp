#pragma once

#include "base/scope_exit.hpp"
#include "base/time.hpp"
#include "runtime/service_table.hpp"
#include "runtime/sync/scheduler.hpp"

#include <list>
#include <string>
#include <vector>

namespace ferry::detail {

/// Each on a line of its own, indented. Past the first few they are only counted.
void append_lines(std::string& text, const std::vector<std::string>& lines);

/// Prints who waits for what, for `options::report_waits`. Needs the runtime's lock.
class wait_watch {
 public:
  /// Off if `threshold` is zero.
  explicit wait_watch(duration threshold) : threshold_(threshold) {}

  [[nodiscard]] bool is_on() const noexcept { return threshold_ != 0ns; }

  /// Notes the calling thread or job as waiting while the result lives. `jobs` are those of its target. It costs
  /// nothing unless reports are on.
  [[nodiscard]] auto note_wait(const scheduler& jobs) {
    return scope_exit([this, noted = is_on() ? add_waiter(jobs) : waiters_.end()] {
      if (is_on()) waiters_.erase(noted);
    });
  }

  /// Empty unless a report is due.
  std::string make_report(const process_table& peers, const service_table& services);

 private:
  struct waiter {
    std::string who;
    time_point since;
    duration next_report;  ///< Doubles each time.
  };

  std::list<waiter>::iterator add_waiter(const scheduler& jobs);

  duration threshold_;
  std::list<waiter> waiters_;
};

}  // namespace ferry::detail
