#pragma once

#include "message/identity.hpp"
#include "task/messages.hpp"
#include "task/own/out_check_quota.hpp"

#include <ferry/detail/task/task_messages.hpp>

#include <deque>
#include <map>

namespace ferry::detail {

class runtime_context;

/// A set of a job's processes.
class process_set {
 public:
  /// Returns whether it is new.
  bool insert(int rank) {
    if (index(rank) >= members_.size()) members_.resize(index(rank) + 1);
    return std::exchange(members_[index(rank)], char{1}) == 0;
  }

  template <class Visitor>
  void for_each(Visitor visit) const {
    for (std::size_t rank = 0; rank < members_.size(); ++rank) {
      if (members_[rank] != 0) visit(static_cast<int>(rank));
    }
  }

 private:
  std::vector<char> members_;
};

/// Gathers the orders of this process's graphs, in one message for each process, and numbers the functions of their
/// tasks. Needs the runtime's lock.
class order_book {
 public:
  explicit order_book(runtime_context& runtime);

  /// Where to put more orders for the process.
  record_batch& orders_for(int process, urgency how);

  void send_all();

  /// Whether all that is unsent can wait for more to go with it.
  [[nodiscard]] bool may_keep_back() const noexcept;

  /// The same for all tasks with the same callables. It may release the lock.
  std::uint32_t type_of(const task_functions& functions);

  [[nodiscard]] const std::string& name_of(std::uint32_t type) const noexcept { return types_[type].name; }
  [[nodiscard]] out_check_quota& checks_of(std::uint32_t type) noexcept { return types_[type].checks; }

  /// Empty if the task has none, as most have. It may release the lock.
  byte_buffer preconditions_of(std::uint32_t type, const code_list* arguments) const;

  /// The number of the function that runs the type on that kind of device. It defines that for the process if it must.
  std::uint32_t function_for(std::uint32_t type, device kind, int process);

 private:
  using callables = std::array<callable_ref, device_kinds>;

  struct task_type {
    callables by_kind;
    std::array<callable_identity, device_kinds> identities{};
    std::array<process_set, device_kinds> known_to{};
    std::string name{};
    out_check_quota checks{};
    bool reaches_globals = false;
  };

  struct link {
    record_batch orders;
    urgency how = urgency::normal;
    bool is_listed = false;
  };

  runtime_context& runtime_;
  std::vector<link> links_;
  std::vector<int> unsent_;
  std::deque<task_type> types_;
  std::map<std::array<std::uintptr_t, 2 * device_kinds>, std::uint32_t> type_numbers_;
  std::uint32_t last_type_ = 0;
};

}  // namespace ferry::detail
