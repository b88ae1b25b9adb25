// The executor's side of what a graph's owner sends.
#include "task/run/executor.hpp"

namespace ferry::detail {
namespace {

using stage = local_step::stage;

local_step* find_step(const owner_state& owner, std::uint64_t id) {
  const auto found = owner.steps.find(id);
  return found != owner.steps.end() ? found->second : nullptr;
}

}  // namespace

owner_state& executor::state_of(int rank) {
  if (index(rank) >= index(parts_.messages.peers.size())) throw_corrupt("it names no process");
  return owners_.try_emplace(rank, rank).first->second;
}

void executor::on_orders(int owner, task_orders /*head*/, reader& in) {
  owner_state& sender = state_of(owner);
  while (in.remaining() != 0) follow_order(sender, take_record<order_kind>(in), in);
  start_ready_steps();
}

void executor::follow_order(owner_state& owner, order_kind order, reader& in) {
  switch (order) {
    case order_kind::define: {
      const auto number = take_record<std::uint32_t>(in);
      owner.functions.try_emplace(number, local_function{read_value<callable_identity>(in)});
      return;
    }
    case order_kind::attach:
      return attach(owner, in);
    case order_kind::detach:
      owner.memories.erase(take_record<std::uint64_t>(in));
      return;
    case order_kind::step:
      return add_step(owner, in);
    case order_kind::subscribe:
      return subscribe(owner, take_record<subscription>(in));
    case order_kind::release:
      return on_signal(owner.rank, take_record<edge>(in));
    case order_kind::cancel:
      return cancel(owner, take_record<std::uint64_t>(in));
    case order_kind::forget: {
      local_step* const held = find_step(owner, take_record<std::uint64_t>(in));
      if (held != nullptr && held->state == stage::held) remove(*held);
      return;
    }
    case order_kind::recall:
      for (local_step* task : runner_of(cpu_unit).stealable_tasks(owner)) hold(*task, step_report::outcome::returned);
      return send_reports(owner);
    case order_kind::loop:
      return on_loop_order(owner.rank, in);
    default:
      throw_corrupt("it gives an order of no known kind");
  }
}

void executor::attach(owner_state& owner, reader& in) {
  local_memory& added = owner.memories[take_record<std::uint64_t>(in)];
  const auto storage = take_record<resource>(in);
  added.target_id = parts_.messages.peers.own_rank();
  try {
    added.on_node = {storage.slot, storage.generation};
    added.region = parts_.buffers.cpu().pin(added.on_node);
  } catch (...) {
    added.error = std::current_exception();
  }
}

void executor::add_step(owner_state& owner, reader& in) {
  local_step& added = make_step(owner, take_record<step_head>(in));
  const step_head& head = added.head;
  read_inputs(added, in);
  for (std::size_t i = 0; i < head.view_count; ++i) added.views.emplace_back().read(in);
  if ((head.flags & step_head::has_name) != 0) added.trace_name = parts_.trace.number_for(read_value<std::string>(in));
  if ((head.flags & step_head::is_checked) != 0) added.check = read_value<out_check_order>(in);
  added.arguments.assign({in.take(head.argument_size), head.argument_size});
  if (head.kind == step_kind::arrival) {
    ++arrivals_awaited_;
    keep_progress_thread_near(nap_before_arrival);
  }

  // One more input than it has, so that it starts in one place.
  added.inputs.insert(added.inputs.begin(), 0);
  ++added.inputs_left;
  if (!owner.early_signals.empty()) {
    const auto [first, end] = owner.early_signals.equal_range(head.id);
    for (auto each = first; each != end; ++each) satisfy(added, each->second);
    owner.early_signals.erase(first, end);
  }
  satisfy(added, 0);
}

local_step& executor::make_step(owner_state& owner, const step_head& head) {
  if (head.unit > last_unit || owner.steps.contains(head.id)) throw_corrupt("it sends a step that cannot be");
  if (spare_steps_.empty()) spare_steps_.push_back(&all_steps_.emplace_back());
  local_step& made = *spare_steps_.back();
  spare_steps_.pop_back();
  made.owner = &owner;
  made.head = head;
  made.state = stage::blocked;
  made.is_cancelled = false;
  owner.newest_step = std::max(owner.newest_step, head.id);
  if (spare_entries_.empty()) {
    owner.steps.emplace(head.id, &made);
  } else {
    spare_entries_.back().key() = head.id;
    spare_entries_.back().mapped() = &made;
    owner.steps.insert(std::move(spare_entries_.back()));
    spare_entries_.pop_back();
  }
  return made;
}

void executor::read_inputs(local_step& added, reader& in) {
  for (std::size_t i = 0; i < added.head.input_count; ++i) {
    const auto input = take_record<std::uint64_t>(in);
    if ((input & input_is_local) != 0) {
      local_step* const before = find_step(*added.owner, input >> 1U);
      if (before == nullptr) continue;
      const bool shares_queue = added.head.kind == step_kind::task && added.head.unit == before->head.unit;
      before->followers.push_back(added.as_ref());
      if (before->state == stage::on_device && shares_queue) continue;
    }
    added.inputs.push_back(input & ~input_is_local);
  }
  std::sort(added.inputs.begin(), added.inputs.end());
  added.inputs.erase(std::unique(added.inputs.begin(), added.inputs.end()), added.inputs.end());
  added.inputs_left = added.inputs.size();
}

void executor::subscribe(owner_state& owner, const subscription& added) {
  if (index(added.process) >= index(parts_.messages.peers.size())) throw_corrupt("it names no process");
  if (local_step* const awaited = find_step(owner, added.awaited.input)) {
    awaited->subscriptions.push_back(added);
  } else {
    signal(owner, {&added, 1});
  }
}

/// An arrival must not end while its bytes may still come, or they could overwrite a later value.
void executor::cancel(owner_state& owner, std::uint64_t id) {
  if (const auto incoming = owner.arriving.find(id); incoming != owner.arriving.end()) {
    incoming->second = true;
    return;
  }
  local_step* const unwanted = find_step(owner, id);
  if (unwanted != nullptr) unwanted->is_cancelled = true;
  if (unwanted != nullptr && unwanted->state <= stage::ready) hold(*unwanted, step_report::outcome::cancelled);
  send_reports(owner);
}

bool executor::on_arriving(int owner, const edge& sent) {
  owner_state& of = state_of(owner);
  const local_step* const arrival = find_step(of, sent.waiting);
  const bool is_wanted = arrival != nullptr ? arrival->state == stage::blocked : sent.waiting > of.newest_step;
  if (is_wanted) of.arriving.emplace(sent.waiting, false);
  return is_wanted;
}

/// If the sender has died, the graph's owner hears of it and cancels the arrival.
void executor::on_arrived(int owner, const edge& sent, bool succeeded, const trace_event& transfer) {
  owner_state& of = state_of(owner);
  const auto incoming = of.arriving.extract(sent.waiting);
  if (incoming.empty()) return;
  if (succeeded && parts_.trace.is_on()) of.arrived.emplace(sent.waiting, transfer);
  if (succeeded) return on_signal(owner, sent);
  if (incoming.mapped()) cancel(of, sent.waiting);
}

void executor::hold(local_step& stopped, step_report::outcome why) {
  stopped.state = stage::held;
  add_report(stopped, why, 0ns, {});
}

void executor::remove(local_step& gone) {
  constexpr std::size_t most_kept = 4096;
  owner_state& owner = *gone.owner;
  if (gone.head.kind == step_kind::arrival) --arrivals_awaited_;
  spare_entries_.push_back(owner.steps.extract(gone.head.id));
  gone.state = stage::unused;
  gone.inputs.clear();
  gone.views.clear();
  gone.followers.clear();
  gone.input_error = nullptr;
  gone.subscriptions.clear();
  if (gone.arguments.capacity() > most_kept) gone.arguments = {};
  spare_steps_.push_back(&gone);
  discard_memories_if_lost(owner);
}

/// Nobody else is left to free them.
void executor::discard_memories_if_lost(owner_state& owner) {
  if (!owner.is_lost || !owner.steps.empty() || owner.loop_members != 0) return;
  for (const auto& [id, memory] : owner.memories) {
    if (memory.region.shared_block) parts_.buffers.cpu().discard_orphan(memory.on_node);
  }
  owner.memories.clear();
}

void executor::on_loss(int rank) {
  const auto found = owners_.find(rank);
  if (found == owners_.end()) return;
  owner_state& owner = found->second;
  owner.is_lost = true;
  owner.early_signals.clear();
  std::vector<local_step*> unwanted;
  for (const auto& [id, each] : owner.steps) {
    if (each->state != stage::running && each->state != stage::on_device) unwanted.push_back(each);
  }
  discard_memories_if_lost(owner);
  for (local_step* each : unwanted) remove(*each);
}

}  // namespace ferry::detail
