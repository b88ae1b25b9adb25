#include <ferry/detail/global/team_launch.hpp>

#include "base/text.hpp"
#include "call/service.hpp"
#include "global/allocation.hpp"
#include "global/service.hpp"
#include "runtime/errors/exceptions.hpp"

namespace ferry::detail {
namespace {

/// Shared with the replies' listeners, which may outlive the wait.
struct launch_progress {
  completion over;
  std::size_t replies_left = 0;
};

std::exception_ptr failure_of_member(std::size_t rank, target member, const std::exception_ptr& cause) {
  return std::make_exception_ptr(make_error("member ", rank, " (target ", member.id(),
                                            ") has thrown, which ends its team: ", describe_exception(cause)));
}

}  // namespace

team_launch::team_launch(std::span<const target> members) : members_(members) {
  runtime_context& runtime = runtime_context::current();
  check_cpu_targets(runtime.peers, members, "a team");
  const std::vector listed(members.begin(), members.end());
  const runtime_guard lock(runtime_lock);
  name_ = {static_cast<std::uint32_t>(runtime.peers.own_rank()), runtime.get<global_service>().teams.next_serial()};
  for (const target member : members) runtime.messages.send(member.id(), create_team{name_, listed});
}

team_launch::~team_launch() {
  if (is_over_) return;
  const runtime_guard lock(runtime_lock);
  abort_with(std::make_exception_ptr(make_error("a team has ended, since not all its members could be started")));
}

void team_launch::abort_with(const std::exception_ptr& error) {
  network& net = runtime_context::running().messages.net();
  memory_writer message;
  write_message(message, abort_team{name_});
  write_exception(message, error);
  for (const target member : members_) net.send_copy(member.id(), message.view(), urgency::prompt);
  net.flush();
}

void team_launch::await(const std::vector<completion*>& replies) {
  runtime_context& runtime = runtime_context::running();
  const auto progress = std::make_shared<launch_progress>();
  progress->replies_left = replies.size();
  const auto on_reply = [this, progress, &runtime, &replies](std::size_t rank) {
    if (progress->over.is_done()) return;
    const std::exception_ptr& error = replies[rank]->error;
    const bool is_lost = error && runtime.peers.loss(members_[rank].id());
    if (error && !progress->over.error) {
      progress->over.error = error;
      abort_with(is_lost ? error : failure_of_member(rank, members_[rank], error));
      for (completion* reply : replies) runtime.get<call_service>().cancel(*reply, cancel_scope::also_if_running);
    }
    if (--progress->replies_left == 0 || is_lost) progress->over.complete_locked();
  };
  {
    const runtime_guard lock(runtime_lock);
    for (std::size_t rank = 0; rank < replies.size(); ++rank) {
      if (replies[rank]->is_done()) {
        on_reply(rank);
      } else {
        when_done(*replies[rank], [on_reply, rank] { on_reply(rank); });
      }
    }
    is_over_ = true;
  }
  progress->over.collect();
}

team_membership::team_membership(team_name name) {
  const runtime_guard lock(runtime_lock);
  state_ = service_of<global_service>().teams.join(name);
  rank_ = team_state::of(state_).rank;
}

team_membership::~team_membership() {
  team_state& team = team_state::of(state_);
  const runtime_guard lock(runtime_lock);
  if (team.stage == team_state::phase::running) {
    service_of<global_service>().teams.end(team, team_state::phase::failed);
  }
}

void team_membership::leave() {
  complete_writes();
  const runtime_guard lock(runtime_lock);
  service_of<global_service>().teams.end(team_state::of(state_), team_state::phase::left);
}

const std::vector<target>& members_of(const shared_handle& team) noexcept { return team_state::of(team).members; }

}  // namespace ferry::detail
