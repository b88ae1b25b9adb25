#pragma once

#include "base/time.hpp"
#include "global/team/team_state.hpp"

#include <map>

namespace ferry::detail {

/// The teams that this process is a member of. Needs the runtime's lock.
///
/// A team that is not here has ended if its creator has created a later one, or that very one.
class team_table {
 public:
  explicit team_table(messenger& messages) : messages_(messages) {}

  /// For a team that this process creates.
  std::uint32_t next_serial() noexcept { return ++last_serial_; }

  /// Throws if it has been broken up before the member could start.
  shared_handle join(team_name name);
  void end(team_state& team, team_state::phase how);

  void register_messages(service_table& table);
  void on_loss(int rank);

  /// Finds out, in time, when a member waits for one that has returned.
  void progress();

  [[nodiscard]] bool awaits_a_member() const noexcept;
  void describe_pending(std::vector<std::string>& lines) const;

 private:
  /// Null if it has ended.
  team_state* find_or_expect(team_name name);
  void abort(team_state& team, const std::exception_ptr& why);

  messenger& messages_;
  std::map<team_name, shared_handle> teams_;
  std::unordered_map<std::uint32_t, std::uint32_t> last_created_;  ///< The serial, by creator.
  std::uint32_t last_serial_ = 0;
  time_point next_review_{};
};

}  // namespace ferry::detail
