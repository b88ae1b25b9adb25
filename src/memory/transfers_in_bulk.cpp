// The copies whose bytes cross between two processes that share no memory.
#include "base/text.hpp"
#include "memory/transfers.hpp"

namespace ferry::detail {

void transfers::push(const shared_transfer& copy) {
  const int peer = rank_of(copy->to);
  copy->source = pin(copy->from);
  write_bytes order{copy->to.where, open_step(copy, peer)};
  if (copy->size() > short_copy) {
    ++copy->steps_left;
    order.ready = messages_.requests().open(peer, [this, copy, peer](const request& ready) {
      if (ready.error) return finish_step(copy, ready.error);
      bulk_with(peer).send_bulk(peer, bulk_channel::stream::pushed, copy->source.bytes, bulk_step(copy, peer));
    });
  }
  memory_writer message;
  write_message(message, order);
  if (copy->size() <= short_copy) message.put(copy->source.bytes.data(), copy->size());
  messages_.net().send(peer, message, urgency::prompt);
}

void transfers::on_write(int source, const write_bytes& order, reader& rest) {
  const endpoint to{false, nullptr, order.to};
  const bool is_short = to.where.size <= short_copy;
  const std::byte* const bytes = is_short ? rest.take(to.where.size) : nullptr;
  bulk_channel& channel = bulk_with(source);

  const shared_transfer copy = make_transfer(
      to, to, [=, this](const std::exception_ptr& error) { messages_.answer_with(source, order.request, error); });
  try {
    copy->destination = pin_own(to.where);
  } catch (...) {
    copy->error = std::current_exception();
  }
  if (!is_short) messages_.answer_with(source, order.ready, copy->error);
  if (!is_short && !copy->error) {
    channel.receive_bulk(source, bulk_channel::stream::pushed, copy->destination.bytes, bulk_step(copy, source));
    messages_.net().hurry();
    return;
  }
  if (!copy->error && copy->size() != 0) std::memcpy(copy->destination.bytes.data(), bytes, copy->size());
  finish_step(copy, nullptr);
}

void transfers::pull(const shared_transfer& copy) {
  const int peer = rank_of(copy->from);
  copy->destination = pin(copy->to);
  messages_.ask(peer, read_bytes{copy->from.where}, [this, copy, peer](const request& reply) {
    if (reply.error) return finish_step(copy, reply.error);
    if (copy->size() > short_copy) {
      bulk_with(peer).receive_bulk(peer, bulk_channel::stream::pulled, copy->destination.bytes, bulk_step(copy, peer));
      return;
    }
    try {
      reader(reply.payload()).get(copy->destination.bytes.data(), copy->size());
    } catch (...) {
      copy->error = std::current_exception();
    }
    finish_step(copy, nullptr);
  });
}

void transfers::on_read(int source, const read_bytes& asked) {
  const endpoint from{false, nullptr, asked.from};
  bulk_channel& channel = bulk_with(source);
  pinned_region pinned;
  try {
    pinned = pin_own(from.where);
    if (const std::exception_ptr poison = poison_.error_of_reading(from.where)) std::rethrow_exception(poison);
  } catch (...) {
    messages_.answer_with(source, asked.request, std::current_exception());
    return;
  }
  const bool is_short = from.where.size <= short_copy;
  memory_writer reply;
  write_message(reply, result_header{asked.request});
  if (is_short) reply.put(pinned.bytes.data(), pinned.bytes.size());
  messages_.net().send(source, reply);
  if (is_short) return;

  const shared_transfer copy = make_transfer(from, {.is_local = true, .local = nullptr, .where = {}}, nullptr);
  copy->source = std::move(pinned);
  channel.send_bulk(source, bulk_channel::stream::pulled, copy->source.bytes, bulk_step(copy, source));
  messages_.net().hurry();
}

pinned_region transfers::pin_own(const region& where) {
  if (messages_.peers.rank_of(where.buffer.owner) != messages_.peers.own_rank())
    throw_corrupt("it names a buffer of another target");
  if (!suits_mpi({false, nullptr, where})) throw_corrupt("it asks for device memory that MPI cannot take");
  return buffers_.pin(where);
}

bulk_channel& transfers::bulk_with(int peer) const {
  bulk_channel* channel = messages_.net().bulk(peer);
  if (channel == nullptr) throw_corrupt("it asks for bytes that its sender can address");
  return *channel;
}

bulk_channel::callback transfers::bulk_step(const shared_transfer& copy, int peer) {
  return [this, copy, peer](bool succeeded) {
    if (succeeded) return finish_step(copy, nullptr);
    finish_step(copy, messages_.peers.make_loss(messages_.peers.target_of(peer),
                                                concat("ferry: target ", peer, " died in a copy")));
  };
}

}  // namespace ferry::detail
