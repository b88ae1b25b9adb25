#include "memory/transfers.hpp"

#include "base/text.hpp"
#include "runtime/sync/exit_gate.hpp"
#include "runtime/sync/scheduler.hpp"

namespace ferry::detail {
namespace {

/// Past this, waking the source's owner costs nothing in comparison, and the caller's core and caches are spared.
constexpr std::size_t longest_copy_for_others = std::size_t{4} << 20U;

/// That of a local range is the CPU's, unless a call on a device has said otherwise.
device kind_of_side(const endpoint& side) noexcept { return side.where.buffer.owner.kind(); }

void move_bytes(const pinned_region& from, const pinned_region& to) noexcept {
  if (!from.bytes.empty()) std::memmove(to.bytes.data(), from.bytes.data(), from.bytes.size());
}

}  // namespace

transfers::transfers(messenger& messages, hazard_tracker& order, poison_table& poison, buffer_allocator& buffers,
                     device_table& devices, trace_recorder& trace, bool sends_cuda_memory)
    : messages_(messages),
      hazards_(order),
      poison_(poison),
      buffers_(buffers),
      devices_(devices),
      trace_(trace),
      relay_(buffers, std::bind_front(&transfers::start_relay_leg, this)),
      sends_cuda_memory_(sends_cuda_memory) {}

void transfers::copy(const endpoint& from, const endpoint& to) {
  const trace_pause paused(trace_);
  completion finished;
  std::unique_lock lock(runtime_lock);
  stop_here_if_exiting();
  std::vector<buffer_use> uses = checked_uses(from, to);
  const shared_transfer copy = make_transfer(from, to, [&finished](const std::exception_ptr& error) {
    finished.error = error;
    finished.complete_locked();
  });
  copy->caller_waits = true;
  copy->holds_up_traced_job = paused.holds_up_a_job();
  start_in_order(copy, std::move(uses));
  // While a job waits, this thread may run another, and then only the progress thread moves the copy on.
  if (!finished.is_done() && this_thread_context().running_fiber != nullptr) messages_.net().hurry();
  lock.unlock();

  finished.collect();
  if (!copy->is_left_to_caller) return;
  move_bytes(copy->source, copy->destination);
  completion healed;
  lock.lock();
  copy->done = [&healed](const std::exception_ptr& /*none*/) { healed.complete_locked(); };
  finish_step(copy, nullptr);
  lock.unlock();
  if (!healed.is_done()) healed.wait();
}

completion* transfers::copy_async(const endpoint& from, const endpoint& to) {
  const trace_pause paused(trace_);  // A short copy is made at once.
  auto finished = std::make_unique<completion>();
  finished->follows_local_copy = finished->uses_local_memory = from.is_local || to.is_local;
  const runtime_guard lock(runtime_lock);
  stop_here_if_exiting();
  std::vector<buffer_use> uses = checked_uses(from, to);
  const auto done = [state = finished.get()](const std::exception_ptr& error) {
    state->error = error;
    state->complete_locked();
  };
  start_in_order(make_transfer(from, to, done), std::move(uses));
  if (!finished->is_done()) messages_.net().hurry();
  return finished.release();
}

transfers::shared_transfer transfers::make_transfer(const endpoint& from, const endpoint& to, callback done) {
  auto made = std::make_shared<transfer>(transfer{from, to, std::move(done)});
  ++active_;
  return made;
}

int transfers::rank_of(const endpoint& side) const {
  return side.is_local ? messages_.peers.own_rank() : messages_.peers.rank_of(side.where.buffer.owner);
}

std::vector<buffer_use> transfers::checked_uses(const endpoint& from, const endpoint& to) const {
  const bool same_isa = messages_.peers.same_isa(rank_of(from), rank_of(to));
  if (!same_isa && ((from.where.buffer.flags | to.where.buffer.flags) & resource::isa_dependent) != 0) {
    throw make_error("a long double has another layout on target ", rank_of(from), " than on target ", rank_of(to),
                     ", and a copy moves bytes. Use double, or pass the values as arguments, which are converted");
  }
  std::vector<buffer_use> uses;
  if (!from.is_local) uses.push_back({from.where, access::read});
  if (!to.is_local) uses.push_back({to.where, access::write});
  for (const buffer_use& use : uses) hazards_.check_live(use.where.buffer);
  return uses;
}

void transfers::start_in_order(const shared_transfer& copy, std::vector<buffer_use> uses) {
  copy->order = hazards_.enter(hazard_tracker::activity::copy, current_strand(), std::move(uses));
  if (hazard_tracker::is_blocked(copy->order)) {
    hazard_tracker::when_clear(copy->order, [this, copy] { start(copy); });
  } else {
    start(copy);
  }
}

void transfers::start(const shared_transfer& copy) {
  if (trace_.is_on() && copy->order) copy->traced_since = trace_time();  // By its caller, not by each helper.
  if (copy->from.is_local || !poison_.is_suspect(copy->from.where.buffer)) return start_moving(copy);
  poison_.check(copy->from.where, [this, copy](const std::exception_ptr& error) {
    if (error) return finish_step(copy, error);
    start_moving(copy);
  });
}

void transfers::start_moving(const shared_transfer& copy) {
  try {
    choose_route(copy);
  } catch (...) {
    finish_step(copy, std::current_exception());
  }
}

void transfers::start_relay_leg(const endpoint& from, const endpoint& to, callback done) {
  const shared_transfer leg = make_transfer(from, to, std::move(done));
  leg->is_relay_leg = true;
  start(leg);
  messages_.net().hurry();
}

bool transfers::can_reach(const endpoint& side) const {
  return side.is_local || buffers_.can_reach(side.where.buffer.owner);
}

bool transfers::suits_mpi(const endpoint& side) const {
  if (kind_of_side(side) == device::cpu) return true;
  return sends_cuda_memory_ && back_end_of(kind_of_side(side)).suits_gpu_aware_mpi && side.where.size > short_copy;
}

void transfers::choose_route(const shared_transfer& copy) {
  for (const endpoint& side : {copy->from, copy->to}) {
    const std::exception_ptr loss = side.is_local ? nullptr : messages_.peers.loss(side.where.buffer.owner);
    if (loss) return finish_step(copy, loss);
  }
  if (kind_of_side(copy->from) != device::cpu || kind_of_side(copy->to) != device::cpu) {
    return choose_device_route(copy);
  }
  const int from = rank_of(copy->from);
  const bool reaches_both = can_reach(copy->from) && can_reach(copy->to);
  const bool is_for_others = from != messages_.peers.own_rank() && rank_of(copy->to) != messages_.peers.own_rank();

  if (is_for_others && (!reaches_both || copy->size() > longest_copy_for_others)) {
    delegate(copy, from);
  } else if (reaches_both) {
    move_here(copy);
  } else if (from == messages_.peers.own_rank()) {
    push(copy);
  } else {
    pull(copy);
  }
}

void transfers::choose_device_route(const shared_transfer& copy) {
  const auto is_only_here = [this](const endpoint& side) {
    return side.is_local || (kind_of_side(side) != device::cpu && can_reach(side));
  };
  const bool starts_here = is_only_here(copy->from);
  if (!starts_here && !is_only_here(copy->to)) {
    return delegate(copy, rank_of(kind_of_side(copy->from) != device::cpu ? copy->from : copy->to));
  }
  const endpoint& other_side = starts_here ? copy->to : copy->from;
  if (can_reach(other_side)) return move_here(copy);
  const bool goes_by_mpi =
      messages_.net().bulk(rank_of(other_side)) != nullptr && suits_mpi(copy->from) && suits_mpi(copy->to);
  if (!goes_by_mpi) return send_through_relay(copy);
  return starts_here ? push(copy) : pull(copy);
}

pinned_region transfers::pin(const endpoint& side) {
  if (!side.is_local) return buffers_.pin(side.where);
  if (kind_of_side(side) == device::cpu) return {{side.local, side.where.size}};
  return {{side.local, side.where.size}, &devices_.at(messages_.peers.unit_of(side.where.buffer.owner)).hardware};
}

void transfers::move_here(const shared_transfer& copy) {
  copy->source = pin(copy->from);
  copy->destination = pin(copy->to);
  accelerator* const from = copy->source.device;
  accelerator* const to = copy->destination.device;
  if (copy->size() == 0) {
    finish_step(copy, nullptr);
  } else if (from != nullptr && to != nullptr && !to->copies_from(*from)) {
    send_through_relay(copy);
  } else if (from != nullptr || to != nullptr) {
    move_on(to != nullptr ? *to : *from, copy);
  } else if (copy->size() <= short_copy) {
    move_bytes(copy->source, copy->destination);
    finish_step(copy, nullptr);
  } else if (copy->caller_waits) {
    copy->is_left_to_caller = true;
    std::exchange(copy->done, nullptr)(nullptr);
  } else {
    move_on(buffers_.cpu(), copy);
  }
}

void transfers::move_on(local_device& mover, const shared_transfer& copy) {
  mover.copy(copy->source, copy->destination, [this, copy](const std::exception_ptr& error) {
    const runtime_guard lock(runtime_lock);
    finish_step(copy, error);
    messages_.net().flush();
  });
}

void transfers::send_through_relay(const shared_transfer& copy) {
  relay_.start(copy->from, copy->to, copy->is_relay_leg,
               [this, copy](const std::exception_ptr& error) { finish_step(copy, error); });
}

void transfers::delegate(const shared_transfer& copy, int peer) {
  messages_.send(peer, delegate_copy{copy->from.where, copy->to.where, copy->is_relay_leg, open_step(copy, peer)});
}

void transfers::on_copy(int source, const delegate_copy& order) {
  const endpoint from{false, nullptr, order.from};
  const endpoint to{false, nullptr, order.to};
  const bool involves_this = rank_of(from) == messages_.peers.own_rank() || rank_of(to) == messages_.peers.own_rank();
  if (from.where.size != to.where.size || !involves_this) throw_corrupt("it asks for a wrong copy");
  const shared_transfer copy = make_transfer(from, to, [this, source, number = order.request](const auto& error) {
    messages_.answer_with(source, number, error);
  });
  copy->is_relay_leg = order.is_relay_leg;
  start(copy);
  messages_.net().hurry();
}

std::uint32_t transfers::open_step(const shared_transfer& copy, int peer) {
  return messages_.requests().open(peer, [this, copy](const request& reply) { finish_step(copy, reply.error); });
}

void transfers::record(const transfer& copy) {
  const auto target_of = [this](const endpoint& side) {
    const int id = side.where.buffer.owner.id();
    return id >= 0 ? id : messages_.peers.own_rank();
  };
  trace_.add({.kind = copy.holds_up_traced_job ? trace_event::sort::blocking_transfer : trace_event::sort::transfer,
              .name = trace_.number_for("copy"),
              .begin = copy.traced_since,
              .end = trace_time(),
              .from = target_of(copy.from),
              .where = target_of(copy.to),
              .amount = copy.size()});
}

void transfers::finish_step(const shared_transfer& copy, const std::exception_ptr& error) {
  if (!copy->error) copy->error = error;
  if (--copy->steps_left != 0) return;
  copy->source = {};
  copy->destination = {};
  std::exception_ptr outcome = std::exchange(copy->error, nullptr);
  // Its caller poisons. Whoever takes part in it heals, since the caller may not have heard of the poison yet.
  const bool changes_poison = outcome ? copy->order != nullptr : poison_.is_suspect(copy->to.where.buffer);
  if (changes_poison && !copy->to.is_local) {
    poison_.note_copy(copy->to.where, std::move(outcome), std::bind_front(&transfers::finish, this, copy));
  } else {
    finish(copy, outcome);
  }
}

void transfers::finish(const shared_transfer& copy, const std::exception_ptr& error) {
  --active_;
  if (copy->traced_since != 0 && !error) record(*copy);
  if (copy->order) hazards_.leave(std::exchange(copy->order, nullptr));
  if (copy->done) std::exchange(copy->done, nullptr)(error);
}

}  // namespace ferry::detail
