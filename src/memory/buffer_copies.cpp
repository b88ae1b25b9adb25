#include "memory/buffer_copies.hpp"

#include "base/text.hpp"
#include "runtime/sync/exit_gate.hpp"

#include <algorithm>

namespace ferry::detail {
namespace {

transfer_end end_of_copy(const endpoint& side) noexcept {
  return {side.where.buffer, {side.where.offset, side.where.size}, side.is_local, side.local};
}

}  // namespace

void buffer_copies::copy(const endpoint& from, const endpoint& to) {
  using sort = trace_event::sort;
  const trace_pause paused(trace_);
  struct {
    completion news;  // The copy is done, or is this thread's to make.
    std::function<void()> own_work;
    completion after_own_work;
  } caller;
  transfer wanted = plan(from, to, paused.holds_up_a_job() ? sort::blocking_transfer : sort::transfer);
  wanted.done = [&caller](const std::exception_ptr& error) {
    complete_with(caller.own_work ? caller.after_own_work : caller.news, error);
  };
  wanted.run_long_copy = [&caller](std::function<void()> work) {
    caller.own_work = std::move(work);
    caller.news.complete_locked();
  };
  {
    const runtime_guard lock(runtime_lock);
    start(from, to, std::move(wanted));
    // While a job waits, this thread may run another, and then only the progress thread moves the copy on.
    if (!caller.news.is_done() && this_thread_context().running_fiber != nullptr) messages_.net().request_progress();
  }
  caller.news.collect();
  if (!caller.own_work) return;
  caller.own_work();
  caller.after_own_work.collect();
}

completion* buffer_copies::copy_async(const endpoint& from, const endpoint& to) {
  const trace_pause paused(trace_);  // A short copy is made at once.
  auto finished = std::make_unique<completion>();
  finished->follows_local_copy = finished->uses_local_memory = from.is_local || to.is_local;
  transfer wanted = plan(from, to, trace_event::sort::transfer);
  wanted.done = [state = finished.get()](const std::exception_ptr& error) { complete_with(*state, error); };
  const runtime_guard lock(runtime_lock);
  start(from, to, std::move(wanted));
  if (!finished->is_done()) messages_.net().request_progress();
  return finished.release();
}

transfer buffer_copies::plan(const endpoint& from, const endpoint& to, trace_event::sort traced_as) const {
  transfer planned{end_of_copy(from), end_of_copy(to)};
  if (trace_.is_on()) planned.traced = trace_event{.kind = traced_as, .name = trace_.number_for("copy")};
  return planned;
}

std::vector<buffer_use> buffer_copies::checked_uses(const endpoint& from, const endpoint& to) const {
  const process_table& peers = messages_.peers;
  const int source = from.is_local ? peers.own_rank() : peers.rank_of(from.where.buffer.owner);
  const int destination = to.is_local ? peers.own_rank() : peers.rank_of(to.where.buffer.owner);
  const bool is_isa_dependent = ((from.where.buffer.flags | to.where.buffer.flags) & resource::isa_dependent) != 0;
  if (is_isa_dependent && !peers.same_isa(source, destination)) {
    throw make_error("a long double has another layout on target ", source, " than on target ", destination,
                     ", and a copy moves bytes. Use double, or pass the values as arguments, which are converted");
  }
  std::vector<buffer_use> uses;
  if (!from.is_local) uses.push_back({from.where, access::read});
  if (!to.is_local) uses.push_back({to.where, access::write});
  for (const buffer_use& use : uses) hazards_.check_live(use.where.buffer);
  return uses;
}

void buffer_copies::start(const endpoint& from, const endpoint& to, transfer&& wanted) {
  stop_here_if_exiting();
  progress_.catch_up_with_node();  // A copy within the node asks no owner, so it must not overtake news of poison.
  std::vector<buffer_use> uses = checked_uses(from, to);
  const auto is_in_use = [this](const buffer_use& use) { return hazards_.is_in_use(use.where.buffer); };
  ++active_;
  if (std::ranges::none_of(uses, is_in_use) && transfers_.try_at_once(wanted)) {
    --active_;
    return wanted.done(nullptr);
  }

  const hazard_tracker::entry order = hazards_.enter(hazard_tracker::activity::copy, current_strand(), std::move(uses));
  auto finish = [this, order, done = std::move(wanted.done)](const std::exception_ptr& error) {
    --active_;
    hazards_.leave(order);
    done(error);
  };
  wanted.done = [this, to, finish = std::move(finish)](const std::exception_ptr& error) {
    if (!error || to.is_local) return finish(error);
    poison_.note_copy(to.where, error, finish);
  };
  if (!hazard_tracker::is_blocked(order)) return transfers_.start(std::move(wanted));
  hazard_tracker::when_clear(order,
                             [this, wanted = std::move(wanted)]() mutable { transfers_.start(std::move(wanted)); });
}

}  // namespace ferry::detail
