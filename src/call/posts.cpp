#include "call/posts.hpp"

#include "call/service.hpp"
#include "runtime/errors/uncollected.hpp"

#include <ferry/call.hpp>
#include <ferry/fn.hpp>

namespace ferry::detail {

/// Has a name that other binaries know it by.
void confirm_earlier_posts();
void confirm_earlier_posts() {}

namespace {

future<void> send_confirmation(target where) {
  future<void> answer = async(where, fn<confirm_earlier_posts>);
  const runtime_guard lock(runtime_lock);
  future_access::state_of(answer).error_is_reported = true;
  return answer;
}

std::vector<target> targets_with_unfinished_posts(const runtime_context& runtime) {
  std::vector<target> found;
  const runtime_guard lock(runtime_lock);
  for (const outbox* calls : runtime.get<call_service>().outboxes()) {
    for (int rank = 0; rank < runtime.peers.size(); ++rank) {
      if (calls->may_have_unfinished_posts(rank)) found.push_back(runtime.peers.target_of(rank, calls->unit()));
    }
  }
  return found;
}

}  // namespace

void follow_posts(target where) {
  runtime_context& runtime = runtime_context::current();
  const int rank = runtime.peers.rank_of(where);
  std::unique_lock lock(runtime_lock);
  if (!runtime.get<call_service>().calls_to(runtime.peers.unit_of(where)).last_sent_a_post(rank)) return;
  lock.unlock();
  send_confirmation(where);
}

void await_posts_from_inside_a_call() {
  runtime_context& runtime = runtime_context::current();
  for (const target where : targets_with_unfinished_posts(runtime)) {
    const future<void> answer = send_confirmation(where);
    const completion& state = future_access::state_of(answer);
    const runtime_guard lock(runtime_lock);
    const outbox& calls = runtime.get<call_service>().calls_to(runtime.peers.unit_of(where));
    const int rank = runtime.peers.rank_of(where);
    const auto have_run = [&] { return state.is_done() && !calls.may_have_unfinished_posts(rank); };
    const auto is_settled = [&] { return have_run() || runtime.peers.loss(rank) || runtime.jobs.queued() != 0; };
    while (!is_settled()) runtime.progress.drive_until(is_settled, now() + 1ms);  // The end of a post sends no message.
    runtime.progress.drain();
    if (have_run()) continue;
    report_uncollected(
        "exit was called inside a call, before all posts had run. Call it from main, or return from main");
    return;
  }
}

}  // namespace ferry::detail
