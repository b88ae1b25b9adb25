#pragma once

#include "task/plan/failure.hpp"

#include <map>

namespace ferry::detail {

/// The errors of a graph that nobody has collected. An error counts once, however many tasks fail of it. Throwing it to
/// anyone collects it for all the tasks that had been submitted by then.
class error_log {
 public:
  void add(const shared_failure& why, std::uint64_t task);

  static void collect(const shared_failure& why, std::uint64_t last_serial) noexcept {
    root_of(why)->collected_up_to = last_serial;
  }

  /// Collects that of the earliest task. Null if there is none.
  std::exception_ptr collect_first(std::uint64_t last_serial);

  /// Prints the first, if there is one, and fails the job. Then it has none.
  void report();

 private:
  static constexpr std::size_t most_kept = 1000;

  void trim();
  void forget_collected();

  std::map<std::uint64_t, shared_failure> by_first_task_;
  std::size_t not_kept_ = 0;
  std::size_t next_trim_ = 2 * most_kept;
};

}  // namespace ferry::detail
