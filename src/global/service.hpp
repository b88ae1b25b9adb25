#pragma once

#include "global/array/array_accessor.hpp"
#include "global/remote_ops.hpp"
#include "global/team/team_table.hpp"
#include "runtime/context.hpp"

namespace ferry::detail {

/// A remote operation: the receiver's machine must have that much memory free.
struct check_room {
  static constexpr message_type type{161, urgency::prompt};
  std::uint64_t bytes = 0;
  request_number request = no_request;
};

/// A remote operation on two views: the receiver copies its part of the second from the first.
struct fill_part {
  static constexpr message_type type{162, urgency::prompt};
  request_number request = no_request;
};

/// A process's part in global arrays (`array/`) and teams (`team/`). The files beside this one hold the functions that
/// the public headers call. Needs the runtime's lock.
class global_service final : public service {
 public:
  explicit global_service(runtime_context& runtime);

  void on_loss(int rank) override;
  duration progress() override;
  void flush() override { writes.send_all(); }
  [[nodiscard]] bool idle() const noexcept override { return writes.idle() && arrays.idle() && background.idle(); }
  void describe_pending(std::vector<std::string>& lines) const override;
  void stop() override { background.stop(); }
  [[nodiscard]] bool waits_in_step() const noexcept override { return teams.awaits_a_member(); }
  void on_runtime_end() override;

  messenger& messages;
  write_batches writes;
  array_accessor arrays;
  background_ops background;
  team_table teams;
};

}  // namespace ferry::detail
