#pragma once

#include "global/team/messages.hpp"
#include "runtime/messenger.hpp"

#include <deque>
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

namespace ferry::detail {

/// A message that a member waits for.
struct expected_message {
  int source = 0;  ///< The rank of its process.
  operation_tag tag;

  /// Called once, under the runtime's lock, unless it throws `ferry::error`. That breaks the team, and it is told so.
  std::function<void(bytes_view content, const std::exception_ptr& failure)> then;
  unsigned reviews = 0;  ///< How often it was found to be still awaited.
};

/// One member's side of a team: it matches the messages that arrive to those that are expected.
/// Messages may come before the team is created here. Needs the runtime's lock, except where noted.
class team_state final : public shared_state {
 public:
  enum class phase : std::uint8_t { starting, running, failed, left };

  /// A handle may outlive the runtime, but by then the team has ended, and sends nothing.
  team_state(team_name named, messenger& messages) : name(named), messages_(messages) {}

  /// Needs no lock.
  static team_state& of(const shared_handle& team) noexcept { return *static_cast<team_state*>(team.get()); }

  void set_members(std::vector<target> all);

  /// Starts an operation, or throws why there can be none.
  operation_tag begin(std::uint16_t signature);

  /// `process` is a rank of the job, here and below.
  void send(int process, operation_tag tag, team_message& message);
  void expect(expected_message& awaited);

  void on_message(int process, operation_tag tag, bytes_view content);
  void on_query(int process, operation_tag tag);
  void on_skipped(int process, operation_tag tag);
  void on_leaving(int process);

  /// Fails all waits, now and later, unless it is broken already.
  void abort_with(const std::exception_ptr& why);

  /// After the member's function has returned or thrown.
  void end(phase how);

  /// Asks those who have been awaited since the last call, ever more rarely, whether their message is still to come.
  void query_late_senders();

  [[nodiscard]] bool awaits_a_member() const noexcept { return !expected_.empty(); }

  /// The rank in the team, or -1. Needs no lock once it is created.
  [[nodiscard]] int rank_of_process(int process) const noexcept;
  [[nodiscard]] std::string describe_member(int process) const;
  void describe_pending(std::vector<std::string>& lines) const;

  const team_name name;
  std::vector<target> members;
  int rank = 0;
  phase stage = phase::starting;
  std::exception_ptr broken;
  bool is_aborted = false;  ///< Its creator has broken it up, or is lost.

  // For the member's own thread.
  std::size_t bytes_since_barrier = 0;
  byte_buffer received;

 private:
  struct early_message {
    operation_tag tag;
    byte_buffer content;
  };

  struct sender {
    std::deque<early_message> early;
    bool has_left = false;
    bool asks_for_leaving = false;
  };

  std::vector<expected_message*>::iterator find_expected(int process, operation_tag tag);
  void deliver(expected_message& awaited, operation_tag tag, bytes_view content);
  void fail_for_absence(const expected_message& awaited);

  messenger& messages_;
  std::unordered_map<int, int> ranks_;  ///< By process.
  std::unordered_map<int, sender> senders_;
  std::vector<expected_message*> expected_;
  std::uint32_t next_sequence_ = 0;
  std::uint16_t latest_signature_ = 0;
};

}  // namespace ferry::detail
