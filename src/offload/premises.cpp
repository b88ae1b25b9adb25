#include "offload/premises.hpp"

#include "base/text.hpp"
#include "offload/engine.hpp"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

namespace ferry::detail {
namespace {

std::map<int, std::string>& doubts_by_rank() {
  static auto& doubts = *new std::map<int, std::string>;  // Never destroyed: a call may run while the process exits.
  return doubts;
}

bool append_premises(writer& message, const std::vector<expected_value>& expected, std::uint32_t environment) {
  if (expected.empty() && environment == 0) return false;
  memory_writer premises;
  write_value(premises, expected);
  write_value(premises, environment);
  if (environment != 0) write_value(premises, environment_numbered(environment));
  message.put(premises.data(), premises.size());
  write_value(message, std::uint64_t{premises.size()});
  return true;
}

bytes_view take_premises(bytes_view& message) {
  constexpr std::size_t size_field = sizeof(std::uint64_t);
  if (message.size() < size_field) throw_corrupt("it lacks its premises");
  const auto size = from_bytes<std::uint64_t>(message.last(size_field).data());
  if (size > message.size() - size_field) throw_corrupt("its premises are longer than itself");
  const bytes_view premises = message.last(size + size_field).first(size);
  message = message.first(message.size() - size - size_field);
  return premises;
}

}  // namespace

host_state_scope::host_state_scope(bool is_host) {
  start_watching_globals(is_host);
  start_following_environment(is_host);
}

host_state_scope::~host_state_scope() {
  stop_following_environment();
  stop_watching_globals();
  doubts_by_rank().clear();
}

bool append_call_premises(writer& message, const callable_ref& callable) {
  return append_premises(message, expected_values_for(callable, message.codes), 0);
}

byte_buffer task_premises(std::span<const callable_ref> callables, const code_list* arguments) {
  std::vector<expected_value> expected;
  for (auto each = callables.begin(); each != callables.end(); ++each) {
    if (each->entry == nullptr || std::find(callables.begin(), each, *each) != each) continue;
    const std::vector<expected_value> more = expected_values_for(*each, arguments);
    expected.insert(expected.end(), more.begin(), more.end());
  }
  memory_writer premises;
  return append_premises(premises, expected, current_environment()) ? premises.take() : byte_buffer();
}

premises_check::premises_check(engine& runtime, int target_id, bytes_view& message, bool has_premises,
                               std::uint32_t environment)
    : runtime_(runtime) {
  std::vector<expected_value> expected;
  if (has_premises) {
    byte_buffer aligned;
    aligned.assign(take_premises(message));
    reader in(aligned.view());
    expected = read_value<std::vector<expected_value>>(in);
    if (const auto own = read_value<std::uint32_t>(in); own != 0) {
      if (own != adopted_environment) learn_environment(own, read_value<host_environment>(in));
      environment = own;
    }
  }
  if (environment != adopted_environment) adopt_environment(environment, target_id);
  globals_.emplace(expected, target_id);
  if (has_doubts()) tell_host(globals_->describe_doubts());
}

void premises_check::settle() {
  if (!has_doubts()) return;
  tell_host({});
  globals_->settle();
}

void premises_check::tell_host(const std::string& doubts) const {
  const runtime_guard lock(runtime_lock);
  send_message(runtime_.net, roster::host_rank, urgency::normal, {.kind = message_kind::doubts}, doubts);
  runtime_.net.flush();
}

void on_doubts(int source, std::string doubts) { doubts_by_rank()[source] = std::move(doubts); }

std::string doubts_about(int rank) {
  const auto found = doubts_by_rank().find(rank);
  if (found == doubts_by_rank().end() || found->second.empty()) return {};
  return concat(" in a call that uses ", found->second);
}

}  // namespace ferry::detail
