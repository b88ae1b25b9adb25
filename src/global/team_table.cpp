#include "global/team_table.hpp"

#include "base/text.hpp"
#include "runtime/progress_engine.hpp"
#include "runtime/errors/exceptions.hpp"

#include <ferry/cancellation.hpp>

#include <algorithm>

namespace ferry::detail {

team_state* team_table::find_or_expect(team_name name) {
  if (const auto found = teams_.find(name); found != teams_.end()) return &team_state::of(found->second);
  const auto is_later = static_cast<std::int32_t>(name.serial - last_founded_[name.founder]) > 0;
  if (!is_later) return nullptr;
  return &team_state::of(teams_.emplace(name, shared_handle(new team_state(name))).first->second);
}

shared_handle team_table::join(team_name name) {
  const auto found = teams_.find(name);
  if (found == teams_.end()) throw cancelled();
  team_state::of(found->second).stage = team_state::phase::running;
  return found->second;
}

/// One that has failed stays until the founder breaks it up, so that nobody takes it to have returned.
void team_table::end(team_state& team, team_state::phase how) {
  team.end(engine_, how);
  if (how == team_state::phase::left || team.is_dismissed) teams_.erase(team.name);
}

void team_table::on_message(int source, const header& head, reader& in) {
  const auto kind = static_cast<global_message>(head.flags);
  team_state* const team = find_or_expect(team_of(head));
  if (team == nullptr && kind == global_message::overdue) {
    send_message(engine_.net, source, urgency::normal, team_header(global_message::has_left, team_of(head)));
  }
  if (team == nullptr) return;
  switch (kind) {
    case global_message::letter: {
      ++engine_.unhurried_arrivals;
      const std::size_t size = in.remaining();
      return team->on_letter(source, letter_mark::of(head), {in.take(size), size});
    }
    case global_message::found_team:
      return on_founding(*team, in);
    case global_message::break_team:
      return dismiss(*team, read_exception(in));
    case global_message::overdue:
      return team->on_overdue(engine_, source, letter_mark::of(head));
    case global_message::went_on:
      return team->on_going_on(source, letter_mark::of(head));
    case global_message::has_left:
      return team->on_leaving(source);
    default:
      throw_corrupt("it is of no known kind");
  }
}

void team_table::on_founding(team_state& team, reader& in) {
  last_founded_[team.name.founder] = team.name.serial;
  team.found(read_value<std::vector<target>>(in), engine_.peers.target_of(engine_.peers.own_rank()));
  for (const target member : team.members) {
    if (const std::exception_ptr loss = engine_.peers.loss(member)) team.break_up(loss);
  }
}

void team_table::dismiss(team_state& team, const std::exception_ptr& why) {
  team.is_dismissed = true;
  team.break_up(why);
  if (team.stage != team_state::phase::running) teams_.erase(team.name);
}

void team_table::on_loss(int rank) {
  const std::exception_ptr& loss = engine_.peers.loss(rank);
  for (const auto& [name, handle] : std::map(teams_)) {
    team_state& team = team_state::of(handle);
    if (name.founder == index(rank)) {
      dismiss(team, loss);
    } else if (team.rank_of_process(rank) >= 0) {
      team.break_up(loss);
    }
  }
}

void team_table::progress() {
  if (teams_.empty() || now() < next_review_) return;
  next_review_ = now() + 100ms;
  for (const auto& [name, handle] : teams_) team_state::of(handle).ask_after_the_overdue(engine_);
}

bool team_table::awaits_a_member() const noexcept {
  return std::ranges::any_of(teams_, [](const auto& each) { return team_state::of(each.second).awaits_a_member(); });
}

std::vector<std::string> team_table::describe_pending() const {
  std::vector<std::string> lines;
  for (const auto& [name, handle] : teams_) team_state::of(handle).describe_pending(lines);
  return lines;
}

}  // namespace ferry::detail
