#include "global/array/write_batches.hpp"

#include "runtime/errors/uncollected.hpp"

namespace ferry::detail {

void write_batches::on_runtime_end() {
  if (failure_) report_uncollected("a put or an add", failure_);
  has_pending_writes = false;
}

void write_batches::add(const resource& part, element_access how, std::size_t element_size, std::size_t offset,
                        const void* operands) {
  const int peer = part.owner.id();
  link& to = links_[peer];
  const bool was_empty = to.filling.empty();
  to.filling.add(part, how, element_size, offset, operands);
  if (was_empty) {
    unsent_.push_back(peer);
    publish_state();
  }
  if (!to.filling.is_full()) return;

  std::erase(unsent_, peer);
  send(peer);
  messages_.net().flush();
  progress_.poll_arrivals();  // The others' batches would otherwise wait for the progress thread.
  constexpr std::uint64_t most_in_flight = 16;
  if (to.sent > most_in_flight) await(to, to.sent - most_in_flight);
}

void write_batches::send(int peer) {
  link& to = links_[peer];
  ++to.sent;
  ++in_flight_;
  if (const std::exception_ptr& loss = messages_.peers.loss(peer)) {
    to.filling = {};
    return on_answer(to, loss);
  }
  const auto answered = [this, &to](const request& reply) { on_answer(to, reply.error); };
  to.filling.send(messages_.net(), peer, messages_.requests().open(peer, answered));
}

void write_batches::send_all() {
  while (!unsent_.empty()) {
    const int peer = unsent_.back();
    unsent_.pop_back();
    send(peer);
  }
}

void write_batches::on_answer(link& to, const std::exception_ptr& error) {
  ++to.done;
  --in_flight_;
  if (!failure_) failure_ = error;
  publish_state();
  while (const auto waiter = to.waiters.extract(to.done)) waiter.mapped()->complete_locked();
}

void write_batches::await(link& to, std::uint64_t needed) {
  if (to.done >= needed) return;
  completion reached;
  to.waiters.emplace(needed, &reached);
  const unlocked while_waiting(runtime_lock);
  reached.wait();
}

std::exception_ptr write_batches::await_all(on_failed_write then) {
  send_all();
  messages_.net().flush();
  std::vector<std::pair<link*, std::uint64_t>> goals;  // Other threads may go on writing.
  for (auto& [peer, to] : links_) {
    if (to.done != to.sent) goals.emplace_back(&to, to.sent);
  }
  for (const auto& [to, needed] : goals) await(*to, needed);
  if (then == on_failed_write::keep_the_error) return nullptr;
  std::exception_ptr thrown = std::exchange(failure_, nullptr);
  publish_state();
  return thrown;
}

void write_batches::publish_state() const noexcept {
  if (!unsent_.empty()) messages_.has_kept_back.store(true, std::memory_order_relaxed);
  has_pending_writes.store(!unsent_.empty() || in_flight_ != 0 || failure_, std::memory_order_release);
}

}  // namespace ferry::detail
