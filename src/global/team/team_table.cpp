#include "global/team/team_table.hpp"

#include "runtime/errors/exceptions.hpp"

#include <ferry/cancellation.hpp>

#include <algorithm>

namespace ferry::detail {

team_state* team_table::find_or_expect(team_name name) {
  if (const auto found = teams_.find(name); found != teams_.end()) return &team_state::of(found->second);
  const auto is_later = static_cast<std::int32_t>(name.serial - last_created_[name.creator]) > 0;
  if (!is_later) return nullptr;
  return &team_state::of(teams_.emplace(name, shared_handle(new team_state(name, messages_))).first->second);
}

shared_handle team_table::join(team_name name) {
  const auto found = teams_.find(name);
  if (found == teams_.end()) throw cancelled();
  team_state::of(found->second).stage = team_state::phase::running;
  return found->second;
}

/// One that has failed stays until the creator breaks it up, so that nobody takes it to have returned.
void team_table::end(team_state& team, team_state::phase how) {
  team.end(how);
  if (how == team_state::phase::left || team.is_aborted) teams_.erase(team.name);
}

void team_table::register_messages(service_table& table) {
  table.on<team_message_header>([this](int source, const team_message_header& head, reader& in) {
    ++messages_.deferrable_arrivals;
    const std::size_t size = in.remaining();
    if (team_state* team = find_or_expect(head.team)) team->on_message(source, head.tag, {in.take(size), size});
  });
  table.on<create_team>([this](int /*creator*/, const create_team& news) {
    team_state* const team = find_or_expect(news.team);
    if (team == nullptr) return;
    last_created_[news.team.creator] = news.team.serial;
    team->set_members(news.members);
  });
  table.on<abort_team>([this](int /*creator*/, const abort_team& news, reader& in) {
    if (team_state* team = find_or_expect(news.team)) abort(*team, read_exception(in));
  });
  table.on<query_sender>([this](int source, const query_sender& asked) {
    if (team_state* team = find_or_expect(asked.team)) return team->on_query(source, asked.tag);
    messages_.send(source, member_left{asked.team});
  });
  table.on<member_skipped>([this](int source, const member_skipped& news) {
    if (team_state* team = find_or_expect(news.team)) team->on_skipped(source, news.tag);
  });
  table.on<member_left>([this](int source, const member_left& news) {
    if (team_state* team = find_or_expect(news.team)) team->on_leaving(source);
  });
}

void team_table::abort(team_state& team, const std::exception_ptr& why) {
  team.is_aborted = true;
  team.abort_with(why);
  if (team.stage != team_state::phase::running) teams_.erase(team.name);
}

void team_table::on_loss(int rank) {
  const std::exception_ptr& loss = messages_.peers.loss(rank);
  for (const auto& [name, handle] : std::map(teams_)) {
    team_state& team = team_state::of(handle);
    if (name.creator == index(rank)) {
      abort(team, loss);
    } else if (team.rank_of_process(rank) >= 0) {
      team.abort_with(loss);
    }
  }
}

void team_table::progress() {
  if (teams_.empty() || now() < next_review_) return;
  next_review_ = now() + 100ms;
  for (const auto& [name, handle] : teams_) team_state::of(handle).query_late_senders();
}

bool team_table::awaits_a_member() const noexcept {
  return std::ranges::any_of(teams_, [](const auto& each) { return team_state::of(each.second).awaits_a_member(); });
}

void team_table::describe_pending(std::vector<std::string>& lines) const {
  for (const auto& [name, handle] : teams_) team_state::of(handle).describe_pending(lines);
}

}  // namespace ferry::detail
