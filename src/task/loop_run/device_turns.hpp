#pragma once

#include "task/loop_run/part_runner.hpp"
#include "task/loop_run/replay_cache.hpp"

#include <deque>
#include <functional>
#include <vector>

namespace ferry::detail {

class device_server;

/// Gives a member's commands to its device. Each turn ends with one mark, and its commands are confirmed when the
/// device has passed that.
///
/// A *plain* command only launches a kernel. Several share a turn, and those that recur are recorded and replayed.
/// Any other command has a turn to itself. For the member's job, with the runtime's lock, which the turns let go of.
class device_turns {
 public:
  /// `on_confirmed` is called with the lock, on any thread.
  device_turns(device_server& device, function_job& job, member_context& member, std::function<void()> on_confirmed);

  [[nodiscard]] bool is_plain(const part_runner& runner, const received_command& command) const;

  /// Whether it has enough plain commands to choose well.
  [[nodiscard]] bool is_full() const noexcept { return waiting_.size() >= 2 * replay_cache::longest; }
  [[nodiscard]] bool has_plain() const noexcept { return !waiting_.empty(); }
  void add_plain(part_runner& runner, received_command command);

  // These take a turn, and may throw `stream_aborted`.

  /// Runs some of the plain commands.
  void run_plain();
  /// When no plain command is left.
  void run_alone(part_runner& runner, const received_command& command);

  /// From any thread. It takes effect at the next turn.
  void forget(std::uint64_t plan) { forgotten_.push_back(plan); }

  /// Frees the recordings, once the member is idle.
  void close() noexcept { cache_.forget_recordings(); }

 private:
  struct plain_loop {
    part_runner* runner;
    received_command command;
  };

  struct queued_loop {
    std::uint64_t number = 0;
    std::shared_ptr<kernel_errors> errors{};  ///< Null if those of the turn are its own.
  };

  struct turn {
    std::vector<queued_loop> loops;
    std::shared_ptr<recorded_loops> replayed{};
  };

  void drop_forgotten();

  // Without the lock.
  void begin_turn(const part_runner& first, std::uint64_t number);
  void end_turn(turn taken);
  void launch(turn& taken);
  bool try_to_replay(std::shared_ptr<recorded_loops> recording, turn& taken);
  std::shared_ptr<recorded_loops> record(std::size_t count);
  bool pin_blocks(const recorded_loops& recording);

  device_server& device_;
  function_job& job_;
  member_context& member_;
  std::function<void()> on_confirmed_;
  std::vector<std::uint64_t> forgotten_;

  // Only the job uses these, so they need no lock.
  std::deque<plain_loop> waiting_;
  std::vector<launch_id> launches_;  ///< Of those that wait.
  replay_cache cache_;
  bool can_replay_ = true;  ///< Until the device has failed to.
};

}  // namespace ferry::detail
