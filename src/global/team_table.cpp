#include "global/team_table.hpp"

#include "base/text.hpp"
#include "call/service.hpp"
#include "memory/service.hpp"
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
  team.end(runtime_, how);
  if (how == team_state::phase::left || team.is_dismissed) teams_.erase(team.name);
}

void team_table::register_messages(service_table& table) {
  table.on<letter_header>([this](int source, const letter_header& head, reader& in) {
    ++runtime_.messages.unhurried_arrivals;
    const std::size_t size = in.remaining();
    if (team_state* team = find_or_expect(head.team)) team->on_letter(source, head.mark, {in.take(size), size});
  });
  table.on<found_team>([this](int /*founder*/, const found_team& news) {
    if (team_state* team = find_or_expect(news.team)) on_founding(*team, news);
  });
  table.on<break_team>([this](int /*founder*/, const break_team& news, reader& in) {
    if (team_state* team = find_or_expect(news.team)) dismiss(*team, read_exception(in));
  });
  table.on<letter_overdue>([this](int source, const letter_overdue& asked) {
    if (team_state* team = find_or_expect(asked.team)) return team->on_overdue(runtime_, source, asked.mark);
    runtime_.messages.send(source, member_left{asked.team});
  });
  table.on<member_went_on>([this](int source, const member_went_on& news) {
    if (team_state* team = find_or_expect(news.team)) team->on_going_on(source, news.mark);
  });
  table.on<member_left>([this](int source, const member_left& news) {
    if (team_state* team = find_or_expect(news.team)) team->on_leaving(source);
  });
}

void team_table::on_founding(team_state& team, const found_team& news) {
  last_founded_[team.name.founder] = team.name.serial;
  team.found(news.members, runtime_.peers.target_of(runtime_.peers.own_rank()));
  for (const target member : team.members) {
    if (const std::exception_ptr loss = runtime_.peers.loss(member)) team.break_up(loss);
  }
}

void team_table::dismiss(team_state& team, const std::exception_ptr& why) {
  team.is_dismissed = true;
  team.break_up(why);
  if (team.stage != team_state::phase::running) teams_.erase(team.name);
}

void team_table::on_loss(int rank) {
  const std::exception_ptr& loss = runtime_.peers.loss(rank);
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
  for (const auto& [name, handle] : teams_) team_state::of(handle).ask_after_the_overdue(runtime_);
}

bool team_table::awaits_a_member() const noexcept {
  return std::ranges::any_of(teams_, [](const auto& each) { return team_state::of(each.second).awaits_a_member(); });
}

void team_table::describe_pending(std::vector<std::string>& lines) const {
  for (const auto& [name, handle] : teams_) team_state::of(handle).describe_pending(lines);
}

}  // namespace ferry::detail
