#include <ferry/detail/call/tree.hpp>

#include "base/text.hpp"
#include "call/service.hpp"

#include <algorithm>
#include <unordered_set>

namespace ferry::detail {
namespace {

void check_alive(std::span<const target> group) {
  const process_table& peers = runtime_context::current().peers;
  const runtime_guard lock(runtime_lock);
  for (const target member : group) peers.check_alive(member);
}

/// Those that may not have started every call from this process. Needs the runtime's lock.
std::unordered_set<target> find_members_behind(std::span<const target> group) {
  runtime_context& runtime = runtime_context::current();
  const process_table& peers = runtime.peers;
  std::unordered_set<target> behind;
  runtime.messages.requests().for_each_open([&](const request& pending, std::uint32_t /*callable*/) {
    behind.insert(peers.target_of(pending.answered_by, pending.unit));
  });
  for (const target member : group) {
    outbox& calls = runtime.get<call_service>().calls_to(peers.unit_of(member));
    if (calls.confirm_posts(peers.rank_of(member))) behind.insert(member);
  }
  return behind;
}

}  // namespace

std::vector<std::span<const target>> split_into_subtrees(std::span<const target> group) {
  std::vector<std::span<const target>> runs;
  for (; !group.empty(); group = group.first(group.size() / 2)) runs.push_back(group.subspan(group.size() / 2));
  std::reverse(runs.begin(), runs.end());
  return runs;
}

std::vector<std::span<const target>> split_at_root(std::span<const target> group) {
  check_alive(group);
  std::vector<std::span<const target>> runs;
  const runtime_guard lock(runtime_lock);
  const std::unordered_set<target> behind = find_members_behind(group);
  for (std::span<const target> run : split_into_subtrees(group)) {
    for (std::size_t i = 1; i < run.size(); ++i) {
      if (!behind.contains(run[i])) continue;
      runs.push_back(run.first(i));
      run = run.subspan(std::exchange(i, 0));
    }
    runs.push_back(run);
  }
  return runs;
}

void silence(const std::vector<completion*>& replies) noexcept {
  const runtime_guard lock(runtime_lock);
  for (completion* reply : replies) reply->error_is_reported = true;
}

void await_subtrees(const std::vector<completion*>& replies, std::span<const target> group) {
  // A target that is computing cannot pass on that one below it has died.
  constexpr double seconds_between_checks = 0.1;
  silence(replies);
  {
    const runtime_guard lock(runtime_lock);
    const auto one_long_wait = runtime_context::running().progress.note_wait();
    const unlocked while_waiting(runtime_lock);
    for (completion* reply : replies) {
      while (!reply->wait_for(seconds_between_checks)) check_alive(group);
    }
  }
  for (const completion* reply : replies) {
    if (reply->error) rethrow_collected(reply->error);
  }
}

void throw_empty_reduction() { throw make_error("reduce has no targets, and so no result. Pass at least one"); }

}  // namespace ferry::detail
