#pragma once

#include "task/loop_run/device_turns.hpp"
#include "task/loop_run/member_table.hpp"
#include "task/loop_run/part_runner.hpp"

#include <deque>
#include <memory>
#include <unordered_map>
#include <vector>

namespace ferry::detail {

/// One member of a stream. It does its commands in order, as a job of its target, in turn with that target's calls and
/// tasks. One that only moves data has a thread instead. Needs the runtime's lock, except where noted.
class stream_member final : private function_job {
 public:
  stream_member(member_table& table, owner_state& owner, const member_address& address);

  /// It may remove itself from its table.
  void follow(loop_order::sort order, bytes_view details);

  [[nodiscard]] bool idle() const noexcept { return !is_active_ && !channel.has_unconfirmed(); }

  /// Without the lock.
  void stop();

  member_channel channel;

 private:
  struct known_plan {
    byte_buffer sent;  ///< Read when it is first needed, so that the lock is not held for that.
    std::unique_ptr<part_runner> runner;
  };

  void open(bytes_view details);
  void add_command(bytes_view details);
  void forget(std::uint64_t plan);
  [[nodiscard]] bool has_commands() const noexcept { return !commands_.empty() || (turns_ && turns_->has_plain()); }
  void activate();
  void end_if_due();

  void run() noexcept override;
  void refuse(std::exception_ptr /*why*/) noexcept override { run(); }
  void retire() noexcept override;
  [[nodiscard]] bool is_asked_to_stop() const noexcept override { return false; }

  part_runner& runner_for(std::uint64_t plan);
  void run_next();
  void run_on_device(device_turns& turns);
  void report_if_due(duration next_takes);

  member_table& table_;
  const executor_parts& parts_;
  member_context context_;
  device_server* device_ = nullptr;
  std::unique_ptr<device_turns> turns_;  ///< For a device.
  std::unique_ptr<work_queue> thread_;

  std::unordered_map<std::uint64_t, known_plan> plans_;
  std::deque<received_command> commands_;
  std::vector<byte_buffer> early_commands_;  ///< Its parent has sent them before the owner has opened the stream.
  bool is_active_ = false;                   ///< Its job is queued or running.
  bool is_closed_ = false;
  time_point clock_{};  ///< As last read.
  time_point last_report_{};
  time_point last_poll_{};
};

}  // namespace ferry::detail
