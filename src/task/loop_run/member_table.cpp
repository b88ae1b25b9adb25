#include "task/loop_run/member_table.hpp"

#include "task/loop_run/stream_member.hpp"

#include <algorithm>
#include <functional>

namespace ferry::detail {

member_table::member_table(executor& steps) : steps_(steps) {
  steps.on_loop_order = std::bind_front(&member_table::on_order, this);
}

member_table::~member_table() = default;

stream_member* member_table::find(const member_address& address) {
  if (const auto found = members_.find(address); found != members_.end()) return found->second.get();
  owner_state& owner = steps_.state_of(address.owner);
  if (owner.is_lost || aborted_.contains(address)) return nullptr;
  removed_.clear();
  ++owner.loop_members;
  return (members_[address] = std::make_unique<stream_member>(*this, owner, address)).get();
}

void member_table::remove(const member_address& address) {
  owner_state& owner = steps_.state_of(address.owner);
  removed_.push_back(std::move(members_.extract(address).mapped()));
  --owner.loop_members;
  steps_.discard_memories_if_lost(owner);
}

std::unique_ptr<work_queue> member_table::take_thread() {
  return spare_threads_.empty() ? std::make_unique<work_queue>("ferry-loop-data") : take_last(spare_threads_);
}

void member_table::on_order(int owner, reader& in) {
  const auto order = take_record<loop_order>(in);
  const bytes_view details(in.take(order.size), order.size);
  const member_address address{owner, order.stream, order.member};
  stream_member* const member = find(address);
  if (order.kind == loop_order::sort::abort) aborted_.insert(address);
  if (member != nullptr) member->follow(order.kind, details);
}

void member_table::forward(const member_address& to, const loop_member& child, bytes_view command) {
  forwarded_batch& batch = forwarded_[child.process];
  batch.orders.start(forwarded_loop_orders{to.owner});
  batch.orders.put(loop_order{loop_order::sort::command, to.stream, to.member, command.size()});
  batch.orders.put_bytes(command.data(), command.size());
  batch.how = std::max(batch.how, urgency_for(child));
  has_forwarded_ = true;
}

void member_table::send_forwarded() {
  if (!std::exchange(has_forwarded_, false)) return;
  for (auto& [process, batch] : forwarded_) {
    batch.orders.send(parts_.messages.net(), process, std::exchange(batch.how, urgency::normal));
  }
  parts_.messages.net().flush();
}

void member_table::on_forwarded(int /*source*/, forwarded_loop_orders head, reader& in) {
  while (in.remaining() != 0) on_order(head.owner, in);
  send_forwarded();
}

void member_table::deliver(const member_address& to, std::uint32_t from, received_parcel parcel) {
  if (stream_member* const member = find(to)) member->channel.add_parcel(from, std::move(parcel));
}

void member_table::on_parcel(const arrival& message, const loop_parcel& head) {
  received_parcel parcel{{}, 0, head.verdicts};
  if (message.bytes.size() > parcel_header_size) {
    parcel.start = parcel_header_size;
    message.move_to(parcel.message);
  }
  deliver(head.to, head.from, std::move(parcel));
}

void member_table::on_progress(int /*source*/, const loop_progress& head, reader& notes) {
  const std::size_t size = notes.remaining();
  if (stream_member* const member = find(head.to))
    member->channel.add_progress(head.from, head.done, {notes.take(size), size});
}

void member_table::on_loss(int rank) {
  for (auto next = members_.begin(); next != members_.end();) {
    const auto& [address, member] = *next++;
    if (address.owner == rank) member->follow(loop_order::sort::abort, {});
  }
}

bool member_table::idle() const noexcept {
  return std::ranges::all_of(members_, [](const auto& each) { return each.second->idle(); });
}

bool member_table::waits_for_another_node() const noexcept {
  return std::ranges::any_of(members_, [](const auto& each) { return each.second->channel.waits_for_another_node(); });
}

void member_table::stop() {
  for (const auto& [address, member] : members_) member->stop();
  for (const std::unique_ptr<work_queue>& each : spare_threads_) each->stop();
  members_.clear();
  removed_.clear();
}

}  // namespace ferry::detail
