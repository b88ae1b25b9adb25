#pragma once

#include "base/bits.hpp"
#include "base/spin_lock.hpp"
#include "message/identity.hpp"
#include "task/plan/step.hpp"

#include <ferry/detail/task/task_messages.hpp>

#include <deque>
#include <map>

namespace ferry::detail {

/// A set of a job's processes.
struct process_set {
  /// Returns whether it is new.
  bool insert(int rank) {
    if (index(rank) >= has_rank.size()) has_rank.resize(index(rank) + 1);
    return std::exchange(has_rank[index(rank)], char{1}) == 0;
  }

  std::vector<char> has_rank;
};

/// What all tasks with the same callables share.
struct task_type {
  /// Whether to check that the task writes all of its `out` slices; if so it is counted. The first runs of a type are
  /// checked. That goes by the order of submission, and so not by placement.
  bool admit_check(const step& task) noexcept;

  /// After a checked run has failed, so that a function with a fault is never let through.
  void renew_checks() noexcept { checked_runs = checked_bytes = 0; }

  std::array<callable_ref, device_kinds> by_kind;
  std::array<callable_identity, device_kinds> identities{};
  std::array<process_set, device_kinds> known_to{};
  std::string name{};
  bool reaches_globals = false;
  std::size_t checked_runs = 0;
  std::size_t checked_bytes = 0;
};

/// Numbers the types of this process's tasks. Needs the planning lock.
class task_type_table {
 public:
  struct lookup {
    std::uint32_t type;
    byte_buffer preconditions;  ///< Empty if the task has none, as most have.
  };

  /// It may release `lock`.
  lookup look_up(const task_functions& functions, const code_list* arguments, spin_lock& lock);

  task_type& operator[](std::uint32_t number) noexcept { return types_[number]; }

 private:
  std::uint32_t number_of(const decltype(task_type::by_kind)& by_kind, spin_lock& lock);

  std::deque<task_type> types_;
  std::map<std::array<std::uintptr_t, 2 * device_kinds>, std::uint32_t> numbers_;
  std::uint32_t last_used_ = 0;
};

}  // namespace ferry::detail
