#include "task/loop_owner/loop_stream.hpp"

#include "base/bits.hpp"
#include "device/back_ends.hpp"

#include <algorithm>

namespace ferry::detail {

loop_stream::loop_stream(const machine& described, loop_outlet& outlet, std::uint32_t graph)
    : machine_(described), outlet_(outlet), graph_(graph), lost_spaces_(described.spaces.size()) {}

void loop_stream::choose_members() {
  members_.clear();
  std::vector<bool> has_member(machine_.spaces.size());
  for (const worker_description& each : machine_.workers) {
    const device kind = machine_.space(each.space).kind;
    if (lost_processes_.contains(each.process) || lost_spaces_[index(each.space)]) continue;
    if (kind != device::cpu && !back_end_of(kind).runs_loops) continue;
    members_.push_back({each.space, each.process, each.target_id, kind, true, each.speed});
    has_member[index(each.space)] = true;
  }
  roots_ = std::min(members_.size(), tree_width);
  for (int space = 0; index(space) < machine_.spaces.size(); ++space) {
    if (machine_.space(space).is_device() || has_member[index(space)] || lost_spaces_[index(space)]) continue;
    const int process = *std::ranges::find_if(machine_.space(space).processes,
                                              [this](int each) { return !lost_processes_.contains(each); });
    members_.push_back({space, process, process, device::cpu, false});
  }
}

const loop_planner& loop_stream::planner() {
  if (planner_) return *planner_;
  number_ = outlet_.new_stream_number();
  choose_members();
  done_.assign(members_.size(), 0);
  done_by_tree_ = 0;
  memory_writer opening;
  write_value(opening, stream_opening{graph_, members_});
  tell_all(loop_order::sort::open, opening.view(), false);
  return planner_.emplace(machine_, members_);
}

record_batch& loop_stream::start_order(std::size_t member, loop_order::sort kind, std::size_t size, bool is_urgent) {
  const loop_member& receiver = members_[member];
  record_batch& orders = outlet_.orders_for(receiver.process, is_urgent ? urgency::prompt : urgency_for(receiver));
  orders.put(order_kind::loop, loop_order{kind, number_, static_cast<std::uint32_t>(member), size});
  return orders;
}

void loop_stream::tell_all(loop_order::sort kind, bytes_view details, bool is_urgent) {
  for (std::size_t member = 0; member < members_.size(); ++member) {
    start_order(member, kind, details.size(), is_urgent).put_bytes(details.data(), details.size());
  }
}

std::shared_ptr<sent_plan> loop_stream::define(loop_plan& plan, std::optional<std::uint32_t> type) {
  send_forgotten();
  std::shared_ptr<sent_plan> sent(new sent_plan{++last_plan_, number_},
                                  [this](sent_plan* unused) { forgotten_.emplace_back(unused)->after.clear(); });
  sent->bytes_moved = plan.bytes_moved;
  for (std::size_t number = 0; number < members_.size(); ++number) {
    const loop_member& member = members_[number];
    member_plan& own = plan.members[number];
    const bool moves_data = !own.sends.empty() || !own.receives.empty();
    sent->moves_data = sent->moves_data || moves_data;
    if (!member.computes && !moves_data) continue;
    if (!member.computes) {
      sent->movers.push_back(number);
      own.aim = member_plan::purpose::move;
    } else if (type) {
      own.function = outlet_.define_function(*type, member.kind, member.process);
    }
    for (std::size_t array = 0; array < own.arrays.size(); ++array) {
      const array_plan& planned = own.arrays[array];
      if (planned.allocates || planned.frees) sent->changed_blocks.emplace_back(array, member.space);
      if (planned.is_present && member.kind == device::cpu)
        outlet_.attach(own.loop.arrays[array].id, member.space, member.process);
    }
    memory_writer details;
    write_value(details, sent->id);
    write_value(details, own);
    start_order(number, loop_order::sort::define, details.size()).put_bytes(details.data(), details.size());
  }
  return sent;
}

void loop_stream::send_forgotten() {
  for (const std::unique_ptr<sent_plan>& plan : std::exchange(forgotten_, {})) {
    if (plan->stream == number_) tell_all(loop_order::sort::forget, std::as_bytes(std::span(&plan->id, 1)), false);
  }
}

std::uint64_t loop_stream::send(loop_command command, const sent_plan& plan, bytes_view inputs, bytes_view values) {
  command.number = ++last_operation_;
  command.plan = plan.id;
  const auto send_to = [&](std::size_t member) {
    record_batch& orders =
        start_order(member, loop_order::sort::command, sizeof command + inputs.size() + values.size());
    orders.put(command);
    orders.put_bytes(inputs.data(), inputs.size());
    orders.put_bytes(values.data(), values.size());
  };
  for (std::size_t root = 0; root < roots_; ++root) send_to(root);
  for (const std::size_t mover : plan.movers) send_to(mover);
  return command.number;
}

void loop_stream::send_verdict(const loop_verdict& verdict) {
  memory_writer details;
  write_value(details, verdict);
  tell_all(loop_order::sort::verdict, details.view(), true);
}

void loop_stream::free_block(std::uint64_t array, int space) {
  const memory_space& device = machine_.space(space);
  outlet_.orders_for(device.processes.front(), urgency::prompt)
      .put(order_kind::detach, loop_block_id(array, outlet_.unit_of(device.target_id)));
}

void loop_stream::note_progress(std::size_t member, std::uint64_t done) {
  done_[member] = done;
  if (member < roots_) done_by_tree_ = std::ranges::min(std::span(done_).first(roots_));
}

bool loop_stream::is_done(std::uint64_t number, const sent_plan& plan) const noexcept {
  const auto has_done_it = [&](std::size_t mover) { return done_[mover] >= number; };
  return (roots_ == 0 || done_by_tree_ >= number) && std::ranges::all_of(plan.movers, has_done_it);
}

bool loop_stream::lose_process(int process) {
  lost_processes_.insert(process);
  std::erase_if(stopping_, [&](std::size_t member) { return members_[member].process == process; });
  bool matters = is_open() && std::ranges::find(members_, process, &loop_member::process) != members_.end();
  for (int space = 0; index(space) < machine_.spaces.size(); ++space) {
    const auto is_lost = [this](int each) { return lost_processes_.contains(each); };
    if (std::ranges::all_of(machine_.space(space).processes, is_lost)) matters = lose_space(space) || matters;
  }
  return matters;
}

bool loop_stream::lose_space(int space) {
  if (lost_spaces_[index(space)]) return false;
  lost_spaces_[index(space)] = true;
  return true;
}

void loop_stream::abort() {
  if (!is_open()) return;
  tell_all(loop_order::sort::abort, {}, true);
  for (std::size_t member = 0; member < members_.size(); ++member) {
    if (!lost_processes_.contains(members_[member].process)) stopping_.insert(member);
  }
  planner_.reset();
}

void loop_stream::note_stopped(std::size_t member) { stopping_.erase(member); }

void loop_stream::close() {
  if (is_open()) tell_all(loop_order::sort::close, {}, false);
  planner_.reset();
}

}  // namespace ferry::detail
