// The route of a transfer, and the copies that this process makes alone.
#include "memory/transfer_engine.hpp"

namespace ferry::detail {

transfer_engine::transfer_engine(messenger& messages, buffer_allocator& buffers, device_table& devices,
                                 poison_table& poison, trace_recorder& trace, bool sends_device_memory)
    : messages_(messages),
      peers_(messages.peers),
      buffers_(buffers),
      devices_(devices),
      poison_(poison),
      trace_(trace),
      sends_device_memory_(sends_device_memory),
      streams_(messages),
      staging_(buffers, [this](transfer&& half) {
        start(std::move(half));
        messages_.net().request_progress();
      }) {}

void transfer_engine::start(transfer&& wanted) {
  runtime_lock.assert_held();
  const auto copy = std::make_shared<state>(std::move(wanted));
  if (copy->traced) copy->began = now();
  if (copy->notice) copy->peer = static_cast<int>(copy->notice->receiver);
  check_source(copy, copy->notice ? &transfer_engine::push : &transfer_engine::choose_route);
}

bool transfer_engine::try_at_once(const transfer& wanted) try {
  const auto is_plain = [this](const transfer_end& end) {
    if (!end.is_on_cpu() || !can_reach(end)) return false;
    return end.is_local || (!peers_.loss(rank_of(end)) && !poison_.may_be_poisoned(end.buffer));
  };
  const std::size_t longest = wanted.run_long_copy ? longest_copy_for_others : short_transfer;
  if (wanted.size() > longest || wanted.traced || !is_plain(wanted.from) || !is_plain(wanted.to)) return false;
  const pinned_region source = pin(wanted.from);
  const pinned_region destination = pin(wanted.to);
  std::optional<unlocked> while_copying;
  if (wanted.size() > short_transfer) while_copying.emplace(runtime_lock);
  copy_strided(source.bytes.data(), wanted.from.layout, destination.bytes.data(), wanted.to.layout);
  return true;
} catch (const error&) {
  return false;
}

transfer_engine::shared_state transfer_engine::serve(int asker, request_number number, transfer&& asked) {
  auto copy = std::make_shared<state>(std::move(asked));
  copy->asker = copy->peer = asker;
  copy->request = number;
  ++served_;
  return copy;
}

void transfer_engine::check_source(const shared_state& copy, step next) {
  if (copy->from.is_local || !poison_.may_be_poisoned(copy->from.buffer)) return attempt(copy, next);
  poison_.check(copy->from.bounds(), [this, copy, next](const std::exception_ptr& error) {
    if (error) return finish_step(copy, error);
    attempt(copy, next);
  });
}

void transfer_engine::attempt(const shared_state& copy, step next) {
  try {
    (this->*next)(copy);
  } catch (...) {
    finish_step(copy, std::current_exception());
  }
}

int transfer_engine::rank_of(const transfer_end& end) const {
  return end.is_local ? peers_.own_rank() : peers_.rank_of(end.buffer.owner);
}

bool transfer_engine::can_reach(const transfer_end& end) const {
  return end.is_local || buffers_.can_reach(end.buffer.owner);
}

bool transfer_engine::suits_mpi(const transfer_end& end) const {
  if (end.is_on_cpu()) return true;
  const bool is_taken = sends_device_memory_ && back_end_of(end.buffer.owner.kind()).suits_gpu_aware_mpi;
  return is_taken && end.layout.size() > short_transfer && end.layout.is_dense();
}

void transfer_engine::choose_route(const shared_state& copy) {
  for (const transfer_end* end : {&copy->from, &copy->to}) {
    const std::exception_ptr loss = end->is_local ? nullptr : peers_.loss(end->buffer.owner);
    if (loss) return finish_step(copy, loss);
  }
  if (!copy->from.is_on_cpu() || !copy->to.is_on_cpu()) return choose_device_route(copy);

  const int from = rank_of(copy->from);
  const int to = rank_of(copy->to);
  const bool reaches_both = can_reach(copy->from) && can_reach(copy->to);
  const bool is_for_others = from != peers_.own_rank() && to != peers_.own_rank();
  if (is_for_others && (!reaches_both || copy->size() > longest_copy_for_others)) return delegate(copy, from);
  if (reaches_both) return copy_here(copy);
  copy->peer = from == peers_.own_rank() ? to : from;
  return from == peers_.own_rank() ? check_and_push(copy) : pull(copy);
}

void transfer_engine::choose_device_route(const shared_state& copy) {
  const auto is_only_here = [this](const transfer_end& end) {
    return end.is_local || (!end.is_on_cpu() && can_reach(end));
  };
  const bool starts_here = is_only_here(copy->from);
  if (!starts_here && !is_only_here(copy->to)) {
    return delegate(copy, rank_of(copy->from.is_on_cpu() ? copy->to : copy->from));
  }
  const transfer_end& other_end = starts_here ? copy->to : copy->from;
  if (can_reach(other_end)) return copy_here(copy);
  copy->peer = rank_of(other_end);
  // Bytes with gaps on either side may travel inside a message, which only the CPU can pack and unpack.
  const bool is_direct =
      suits_mpi(copy->from) && suits_mpi(copy->to) && copy->from.layout.is_dense() && copy->to.layout.is_dense();
  if (messages_.shares_memory_with(copy->peer) || !is_direct) return stage(copy);
  return starts_here ? push(copy) : pull(copy);
}

/// The layout counts from the start of the result.
pinned_region transfer_engine::pin(const transfer_end& end) {
  if (!end.is_local) return buffers_.pin({end.buffer, 0, end.layout.end()});
  accelerator* const device = end.is_on_cpu() ? nullptr : &devices_.at(peers_.unit_of(end.buffer.owner)).hardware;
  return {{end.address, end.layout.end()}, device};
}

void transfer_engine::copy_here(const shared_state& copy) {
  const auto copy_on_cpu = [](state& both) {
    copy_strided(both.source.bytes.data(), both.from.layout, both.destination.bytes.data(), both.to.layout);
  };
  copy->source = pin(copy->from);
  copy->destination = pin(copy->to);
  accelerator* const from = copy->source.device;
  accelerator* const to = copy->destination.device;
  if (copy->size() == 0) {
    succeed(copy);
  } else if (from != nullptr && to != nullptr && !to->copies_from(*from)) {
    stage(copy);
  } else if (from != nullptr || to != nullptr) {
    copy_on(to != nullptr ? *to : *from, copy);
  } else if (copy->size() <= short_transfer) {
    copy_on_cpu(*copy);
    succeed(copy);
  } else if (copy->run_long_copy) {
    copy->run_long_copy(unlocked_step(copy, copy_on_cpu, &transfer_engine::succeed));
  } else {
    copier_.submit(unlocked_step(copy, copy_on_cpu, &transfer_engine::succeed));
  }
}

void transfer_engine::copy_on(accelerator& device, const shared_state& copy) {
  const auto done = [this, copy](const std::exception_ptr& error) {
    const runtime_guard lock(runtime_lock);
    finish_step(copy, error);
    messages_.net().flush();
  };
  for (const auto& [from, to] :
       blocks_of_copy(copy->source.bytes.data(), copy->from.layout, copy->destination.bytes.data(), copy->to.layout)) {
    device.copy(from, copy->source.device, to, copy->destination.device, done);
    ++copy->steps_left;
  }
  succeed(copy);
}

/// For a thread that does not hold the lock.
std::function<void()> transfer_engine::unlocked_step(const shared_state& copy, void (*work)(state&), step next) {
  return [this, copy, work, next] {
    work(*copy);
    const runtime_guard lock(runtime_lock);
    attempt(copy, next);
    messages_.net().flush();
  };
}

void transfer_engine::stage(const shared_state& copy) {
  staging_.start(
      {.from = copy->from, .to = copy->to, .done = step_ender(copy), .is_staging_step = copy->is_staging_step});
}

void transfer_engine::delegate(const shared_state& copy, int peer) {
  messages_.send(peer, delegate_transfer{copy->from.buffer, copy->from.layout, copy->to.buffer, copy->to.layout,
                                         copy->is_staging_step, open_step(copy, peer)});
}

void transfer_engine::on_delegate(int source, const delegate_transfer& order) {
  transfer asked{.from = {order.from, order.source}, .to = {order.to, order.destination}};
  asked.is_staging_step = order.is_staging_step;
  const bool involves_this = rank_of(asked.from) == peers_.own_rank() || rank_of(asked.to) == peers_.own_rank();
  if (!order.source.has_shape_of(order.destination) || !involves_this) throw_corrupt("it asks for a wrong copy");
  check_source(serve(source, order.request, std::move(asked)), &transfer_engine::choose_route);
  messages_.net().request_progress();
}

transfer_callback transfer_engine::step_ender(const shared_state& copy) {
  return std::bind_front(&transfer_engine::finish_step, this, copy);
}

/// A request whose answer ends a step.
request_number transfer_engine::open_step(const shared_state& copy, int peer) {
  return messages_.requests().open(peer, [this, copy](const request& reply) { finish_step(copy, reply.error); });
}

void transfer_engine::finish_step(const shared_state& copy, const std::exception_ptr& error) {
  if (!copy->error) copy->error = error;
  if (--copy->steps_left != 0) return;
  copy->source = {};
  copy->destination = {};
  const transfer_end& to = copy->to;
  if (copy->error || to.is_local || !poison_.may_be_poisoned(to.buffer) || !to.layout.is_dense()) return finish(*copy);
  // Whoever takes part in a copy heals, since its caller may not have heard of the poison yet.
  poison_.note_copy(to.bounds(), nullptr, [this, copy](const std::exception_ptr& /*none*/) { finish(*copy); });
}

/// Another thread may be the last to hold the state, so nothing of the user's stays in it.
void transfer_engine::finish(state& copy) {
  const std::exception_ptr error = std::exchange(copy.error, nullptr);
  if (copy.traced && !error) trace_.add(as_event(copy, *copy.traced));
  if (copy.asker) --served_;
  if (copy.asker && copy.request != no_request) messages_.answer_with(*copy.asker, copy.request, error);
  if (copy.done) std::exchange(copy.done, nullptr)(error);
}

/// It ends now.
trace_event transfer_engine::as_event(const state& copy, trace_event event) const {
  const auto target_of = [this](const transfer_end& end) {
    return end.buffer.owner.id() >= 0 ? end.buffer.owner.id() : peers_.own_rank();
  };
  event.begin = trace_time(copy.began);
  event.end = trace_time();
  event.from = target_of(copy.from);
  event.where = target_of(copy.to);
  event.amount = copy.to.layout.size();
  return event;
}

}  // namespace ferry::detail
