#pragma once

#include "task/loop/loop_planner.hpp"
#include "task/loop_run/messages.hpp"

#include <memory>
#include <optional>
#include <set>
#include <vector>

namespace ferry::detail {

/// How a graph's loops reach other processes. None of these may call them back.
class loop_outlet {
 public:
  virtual record_batch& orders_for(int process, urgency how) = 0;
  virtual void attach(std::uint64_t array, int space, int process) = 0;

  /// Returns the number by which that process knows the function.
  virtual std::uint32_t define_function(std::uint32_t type, device kind, int process) = 0;
  [[nodiscard]] virtual unit_number unit_of(int target_id) const = 0;

  /// One that no other stream of this process has had.
  virtual std::uint32_t new_stream_number() = 0;

 protected:
  ~loop_outlet() = default;
};

/// A plan that the members have. They are told to forget it when this is gone.
struct sent_plan {
  std::uint64_t id = 0;
  std::uint32_t stream = 0;
  std::vector<std::size_t> movers{};  ///< The members outside the tree that have a part in it.
  std::vector<shared_distribution> after{};
  std::size_t bytes_moved = 0;
  bool moves_data = false;
  std::vector<std::pair<std::size_t, int>> changed_blocks{};  ///< An array of the plan, and a space.
};

/// The owner's end of a stream: who its members are, what they have been sent, and how far they have got.
class loop_stream {
 public:
  loop_stream(const machine& described, loop_outlet& outlet, std::uint32_t graph);

  /// Opens it, with all the targets that are not lost, unless it is open.
  const loop_planner& planner();

  /// Sends each member its part. `type` is that of the kernel, if the plan has one.
  std::shared_ptr<sent_plan> define(loop_plan& plan, std::optional<std::uint32_t> type);

  /// Fills in the command's number and plan, and returns that number.
  std::uint64_t send(loop_command command, const sent_plan& plan, bytes_view inputs, bytes_view values);

  void send_verdict(const loop_verdict& verdict);

  /// Frees the block that a device has, if it has one.
  void free_block(std::uint64_t array, int space);

  void note_progress(std::size_t member, std::uint64_t done);
  [[nodiscard]] bool is_done(std::uint64_t number, const sent_plan& plan) const noexcept;

  // These return whether a member or a space has gone with it.
  bool lose_process(int process);
  bool lose_space(int space);

  void abort();
  void note_stopped(std::size_t member);
  [[nodiscard]] bool is_stopping() const noexcept { return !stopping_.empty(); }
  void close();

  [[nodiscard]] bool is_open() const noexcept { return planner_.has_value(); }
  [[nodiscard]] std::uint64_t last_operation() const noexcept { return last_operation_; }
  [[nodiscard]] std::uint32_t number() const noexcept { return number_; }
  [[nodiscard]] const std::vector<loop_member>& members() const noexcept { return members_; }
  [[nodiscard]] const std::vector<bool>& lost_spaces() const noexcept { return lost_spaces_; }

 private:
  void choose_members();
  record_batch& start_order(std::size_t member, loop_order::sort kind, std::size_t size, bool is_urgent = false);
  void tell_all(loop_order::sort kind, bytes_view details, bool is_urgent);
  void send_forgotten();

  const machine& machine_;
  loop_outlet& outlet_;
  std::uint32_t graph_;
  std::set<int> lost_processes_;
  std::vector<bool> lost_spaces_;

  std::uint32_t number_ = 0;
  std::vector<loop_member> members_;
  std::optional<loop_planner> planner_;
  std::size_t roots_ = 0;            ///< The owner's children in the tree.
  std::vector<std::uint64_t> done_;  ///< By member.
  std::uint64_t done_by_tree_ = 0;
  std::uint64_t last_operation_ = 0;
  std::uint64_t last_plan_ = 0;
  std::vector<std::unique_ptr<sent_plan>> forgotten_;
  std::set<std::size_t> stopping_;
};

}  // namespace ferry::detail
