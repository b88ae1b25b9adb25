#include "call/preconditions.hpp"

#include "call/messages.hpp"
#include "runtime/messenger.hpp"

#include <algorithm>
#include <vector>

namespace ferry::detail {
namespace {

bool append_preconditions(writer& message, const std::vector<expected_value>& expected, std::uint32_t environment) {
  if (expected.empty() && environment == 0) return false;
  memory_writer preconditions;
  write_value(preconditions, expected);
  write_value(preconditions, environment);
  if (environment != 0) write_value(preconditions, environment_numbered(environment));
  message.put(preconditions.data(), preconditions.size());
  write_value(message, std::uint64_t{preconditions.size()});
  return true;
}

bytes_view take_preconditions(bytes_view& message) {
  constexpr std::size_t size_field = sizeof(std::uint64_t);
  if (message.size() < size_field) throw_corrupt("it lacks its preconditions");
  const auto size = from_bytes<std::uint64_t>(message.last(size_field).data());
  if (size > message.size() - size_field) throw_corrupt("its preconditions are longer than itself");
  const bytes_view preconditions = message.last(size + size_field).first(size);
  message = message.first(message.size() - size - size_field);
  return preconditions;
}

}  // namespace

host_state_scope::host_state_scope(bool is_host) {
  start_watching_globals(is_host);
  start_following_environment(is_host);
}

host_state_scope::~host_state_scope() {
  stop_following_environment();
  stop_watching_globals();
}

bool append_call_preconditions(writer& message, const callable_ref& callable) {
  return append_preconditions(message, expected_values_for(callable, message.codes), 0);
}

byte_buffer task_preconditions(std::span<const callable_ref> callables, const code_list* arguments) {
  std::vector<expected_value> expected;
  for (auto each = callables.begin(); each != callables.end(); ++each) {
    if (each->entry == nullptr || std::find(callables.begin(), each, *each) != each) continue;
    const std::vector<expected_value> more = expected_values_for(*each, arguments);
    expected.insert(expected.end(), more.begin(), more.end());
  }
  memory_writer preconditions;
  return append_preconditions(preconditions, expected, current_environment()) ? preconditions.take() : byte_buffer();
}

preconditions_check::preconditions_check(messenger& messages, int target_id, bytes_view& message,
                                         bool has_preconditions, std::uint32_t environment)
    : messages_(messages) {
  std::vector<expected_value> expected;
  if (has_preconditions) {
    byte_buffer aligned;
    aligned.assign(take_preconditions(message));
    reader in(aligned.view());
    expected = read_value<std::vector<expected_value>>(in);
    if (const auto own = read_value<std::uint32_t>(in); own != 0) {
      if (own != adopted_environment) learn_environment(own, read_value<host_environment>(in));
      environment = own;
    }
  }
  if (environment != adopted_environment) adopt_environment(environment, target_id);
  globals_.emplace(expected, target_id);
  if (has_unverified()) tell_host(globals_->describe_unverified());
}

void preconditions_check::settle() {
  if (!has_unverified()) return;
  tell_host({});
  globals_->settle();
}

void preconditions_check::tell_host(const std::string& names) const {
  const runtime_guard lock(runtime_lock);
  messages_.send(process_table::host_rank, missing_globals{names});
  messages_.net().flush();
}

}  // namespace ferry::detail
