#include "global/team/team_state.hpp"

#include "base/text.hpp"

#include <algorithm>

namespace ferry::detail {
namespace {

constexpr const char* same_order_rule = ". Every member must call the same operations of a team, in the same order";

const char* name_of(collective_kind kind) {
  constexpr std::array names{"barrier",       "broadcast",    "allreduce", "allgather",     "all_to_all",
                             "exchange_halo", "redistribute", "ghosts",    "ghosts::update"};
  return static_cast<std::size_t>(kind) < names.size() ? names[static_cast<std::size_t>(kind)] : "another operation";
}

}  // namespace

void team_state::set_members(std::vector<target> all) {
  members = std::move(all);
  for (std::size_t place = 0; place < members.size(); ++place) ranks_[members[place].id()] = static_cast<int>(place);
  rank = rank_of_process(messages_.peers.own_target().id());
  if (rank < 0) throw_corrupt("it creates a team of others");
  for (const target member : members) {
    if (const std::exception_ptr loss = messages_.peers.loss(member)) abort_with(loss);
  }
}

int team_state::rank_of_process(int process) const noexcept {
  const auto found = ranks_.find(process);
  return found != ranks_.end() ? found->second : -1;
}

std::string team_state::describe_member(int process) const {
  return concat("member ", rank_of_process(process), " (target ", process, ")");
}

operation_tag team_state::begin(std::uint16_t signature) {
  if (stage != phase::running) {
    throw make_error("this team has ended with its spmd. Use a team only within the function that was given it");
  }
  if (broken) rethrow_collected(broken);
  latest_signature_ = signature;
  return {next_sequence_++, signature};
}

void team_state::send(int process, operation_tag tag, team_message& message) {
  team_message_header{name, tag}.write_at(message.data());
  messages_.net().send_copy(process, message.view(), urgency::normal);
  messages_.net().flush();
}

void team_state::expect(expected_message& awaited) {
  if (broken) return awaited.then({}, broken);
  sender& from = senders_[awaited.source];
  const auto is_awaited = [&awaited](const early_message& each) { return each.tag.sequence == awaited.tag.sequence; };
  const auto found = std::find_if(from.early.begin(), from.early.end(), is_awaited);
  if (found == from.early.end()) {
    expected_.push_back(&awaited);
    if (from.has_left) fail_for_absence(awaited);
    return;
  }
  const early_message taken = std::move(*found);
  from.early.erase(found);
  deliver(awaited, taken.tag, taken.content.view());
}

std::vector<expected_message*>::iterator team_state::find_expected(int process, operation_tag tag) {
  return std::find_if(expected_.begin(), expected_.end(), [&](const expected_message* each) {
    return each->source == process && each->tag.sequence == tag.sequence;
  });
}

void team_state::on_message(int process, operation_tag tag, bytes_view content) {
  if (broken) return;
  const auto found = find_expected(process, tag);
  if (found == expected_.end()) return senders_[process].early.push_back({tag, byte_buffer(content)});
  expected_message& awaited = **found;
  expected_.erase(found);
  deliver(awaited, tag, content);
}

void team_state::deliver(expected_message& awaited, operation_tag tag, bytes_view content) {
  try {
    if (tag.signature != awaited.tag.signature) [[unlikely]] {
      const bool is_alike = tag.kind() == awaited.tag.kind();
      throw make_error("member ", rank, " calls ", name_of(awaited.tag.kind()), " where ",
                       describe_member(awaited.source), " calls ",
                       is_alike ? "it with another type, root or array" : name_of(tag.kind()), same_order_rule);
    }
    awaited.then(content, nullptr);
  } catch (const error&) {
    awaited.then({}, std::current_exception());
    abort_with(std::current_exception());
  }
}

/// An operation has sent all its messages before the next begins. A broken team's creator tells the others why.
void team_state::on_query(int process, operation_tag tag) {
  senders_[process].asks_for_leaving = true;
  const auto begun_since = static_cast<std::int32_t>(next_sequence_ - tag.sequence);
  const bool went_on = begun_since > 1 || (begun_since == 1 && latest_signature_ != tag.signature);
  if (went_on && !broken) messages_.send(process, member_skipped{name, tag});
}

void team_state::on_skipped(int process, operation_tag tag) {
  if (find_expected(process, tag) == expected_.end()) return;
  abort_with(
      std::make_exception_ptr(make_error("member ", rank, " waits in ", name_of(tag.kind()), " for ",
                                         describe_member(process), ", which calls something else", same_order_rule)));
}

void team_state::on_leaving(int process) {
  senders_[process].has_left = true;
  const auto is_from_it = [process](const expected_message* each) { return each->source == process; };
  const auto found = std::find_if(expected_.begin(), expected_.end(), is_from_it);
  if (found != expected_.end()) fail_for_absence(**found);
}

void team_state::fail_for_absence(const expected_message& awaited) {
  abort_with(std::make_exception_ptr(make_error(describe_member(awaited.source), " has returned while member ", rank,
                                                " waits for it in ", name_of(awaited.tag.kind()), same_order_rule)));
}

void team_state::abort_with(const std::exception_ptr& why) {
  if (!broken) broken = why;
  for (expected_message* each : std::exchange(expected_, {})) each->then({}, broken);
}

/// A member that has thrown says nothing: the creator tells the others, with the cause.
void team_state::end(phase how) {
  stage = how;
  if (!expected_.empty()) {
    abort_with(std::make_exception_ptr(make_error("a member has ended before its exchange. Wait for the future")));
  }
  for (const auto& [process, from] : std::exchange(senders_, {})) {
    if (how == phase::left && from.asks_for_leaving) messages_.send(process, member_left{name});
  }
}

void team_state::query_late_senders() {
  for (expected_message* each : expected_) {
    if (std::has_single_bit(each->reviews++)) messages_.send(each->source, query_sender{name, each->tag});
  }
}

void team_state::describe_pending(std::vector<std::string>& lines) const {
  for (const expected_message* each : expected_) {
    lines.push_back(concat("for ", describe_member(each->source), " in ", name_of(each->tag.kind())));
  }
}

}  // namespace ferry::detail
