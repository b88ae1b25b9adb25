#pragma once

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
  struct waiter {
    std::string who;
    time_point since;
    duration next_report;  ///< Doubles each time.
  };

  /// Notes the calling thread or job as waiting, for a scope. It costs nothing unless reports are on.
  class scope {
   public:
    /// `jobs` are those of the calling thread.
    scope(wait_watch& watch, const scheduler& jobs);
    scope(const scope&) = delete;
    scope& operator=(const scope&) = delete;
    ~scope();

   private:
    wait_watch& watch_;
    std::list<waiter>::iterator noted_;
  };

  /// Off if `threshold` is zero.
  explicit wait_watch(duration threshold) : threshold_(threshold) {}

  [[nodiscard]] bool is_on() const noexcept { return threshold_ != 0ns; }

  /// Empty unless a report is due.
  std::string make_report(const process_table& peers, const service_table& services);

 private:
  duration threshold_;
  std::list<waiter> waiters_;
};

}  // namespace ferry::detail
