// The untyped side of `buffer::local`.
#include "base/text.hpp"
#include "memory/service.hpp"
#include "runtime/context.hpp"
#include "runtime/sync/runtime_lock.hpp"

#include <ferry/detail/memory/resource.hpp>

#include <exception>
#include <utility>

namespace ferry::detail {
namespace {

void check_runs_on(target owner, target here, const process_table& peers) {
  if (owner == here) return;
  static_cast<void>(peers.rank_of(owner));  // Throws if it is no target at all.
  throw make_error(
      "local() of a buffer on target ", owner.id(), " was called on target ", here.id(),
      ". Call it in a function that runs on the buffer's target(), outside any kernel, or use ferry::copy");
}

/// As a copy into the region would. Releases the lock while it waits.
void follow_uses_in_flight(hazard_tracker& hazards, const region& where) {
  if (!hazards.is_in_use(where.buffer)) return;
  hazards.check_live(where.buffer);
  const hazard_tracker::entry turn =
      hazards.enter(hazard_tracker::activity::copy, current_strand(), {{where, access::write}});
  if (hazard_tracker::is_blocked(turn)) {
    completion cleared;
    hazard_tracker::when_clear(turn, [&cleared] { cleared.complete_locked(); });
    const unlocked while_waiting(runtime_lock);
    cleared.wait();
  }
  hazards.leave(turn);
}

}  // namespace

std::byte* local_address(const region& where) {
  if (where.buffer.slot == 0) return nullptr;
  runtime_context& runtime = runtime_context::current();
  check_runs_on(where.buffer.owner, runtime.progress.own_jobs().self, runtime.peers);

  auto& memory = runtime.get<memory_service>();
  const runtime_guard lock(runtime_lock);
  follow_uses_in_flight(memory.hazards, where);
  pinned_region pinned = memory.buffers.pin(where);
  if (const std::exception_ptr poison = memory.poison.error_of_reading(where)) rethrow_collected(poison);

  std::byte* const address = pinned.bytes.data();
  // A handle that is elsewhere may be dropped while the span is in use.
  if ((where.buffer.flags & resource::made_by_owner) == 0) memory.keep_for_running_call(std::move(pinned));
  return address;
}

}  // namespace ferry::detail
