// The copies whose bytes cross between two processes that share no memory.
#include "base/text.hpp"
#include "memory/transfers.hpp"

namespace ferry::detail {

void transfers::push(const shared_transfer& copy) {
  const int peer = rank_of(copy->to);
  copy->source = pin(copy->from);
  memory_writer message;
  write_value(message, header{.kind = message_kind::write, .request = open_step(copy, peer)});
  write_value(message, copy->to.where);
  if (copy->size() <= short_copy) {
    message.put(copy->source.bytes.data(), copy->size());
  } else {
    ++copy->steps_left;
    write_value(message, requests_.open(peer, [this, copy, peer](const request& ready) {
      if (ready.error) return finish_step(copy, ready.error);
      bulk_with(peer).send_bulk(peer, bulk_channel::stream::pushed, copy->source.bytes, bulk_step(copy, peer));
    }));
  }
  net_.send(peer, message, urgency::prompt);
}

void transfers::on_write(int source, std::uint32_t number, reader& in) {
  const endpoint to{false, nullptr, read_value<region>(in)};
  const bool is_short = to.where.size <= short_copy;
  const std::byte* const bytes = is_short ? in.take(to.where.size) : nullptr;
  const std::uint32_t ready = is_short ? no_request : read_value<std::uint32_t>(in);
  bulk_channel& channel = bulk_with(source);

  const shared_transfer copy = make_transfer(
      to, to, [=, this](const std::exception_ptr& error) { requests_.answer_with(source, number, error); });
  try {
    copy->destination = pin_own(to.where);
  } catch (...) {
    copy->error = std::current_exception();
  }
  if (!is_short) requests_.answer_with(source, ready, copy->error);
  if (!is_short && !copy->error) {
    channel.receive_bulk(source, bulk_channel::stream::pushed, copy->destination.bytes, bulk_step(copy, source));
    net_.hurry();
    return;
  }
  if (!copy->error && copy->size() != 0) std::memcpy(copy->destination.bytes.data(), bytes, copy->size());
  finish_step(copy, nullptr);
}

void transfers::pull(const shared_transfer& copy) {
  const int peer = rank_of(copy->from);
  copy->destination = pin(copy->to);
  const std::uint32_t number = requests_.open(peer, [this, copy, peer](const request& reply) {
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
  send_message(net_, peer, urgency::prompt, {.kind = message_kind::read, .request = number}, copy->from.where);
}

void transfers::on_read(int source, std::uint32_t number, reader& in) {
  const endpoint from{false, nullptr, read_value<region>(in)};
  bulk_channel& channel = bulk_with(source);
  pinned_region pinned;
  try {
    pinned = pin_own(from.where);
    if (const std::exception_ptr poison = poison_.error_of_reading(from.where)) std::rethrow_exception(poison);
  } catch (...) {
    requests_.answer_with(source, number, std::current_exception());
    return;
  }
  const bool is_short = from.where.size <= short_copy;
  memory_writer reply;
  write_value(reply, header{.kind = message_kind::result, .request = number});
  if (is_short) reply.put(pinned.bytes.data(), pinned.bytes.size());
  net_.send(source, reply);
  if (is_short) return;

  const shared_transfer copy = make_transfer(from, {.is_local = true, .local = nullptr, .where = {}}, nullptr);
  copy->source = std::move(pinned);
  channel.send_bulk(source, bulk_channel::stream::pulled, copy->source.bytes, bulk_step(copy, source));
  net_.hurry();
}

pinned_region transfers::pin_own(const region& where) {
  if (peers_.rank_of(where.buffer.owner) != peers_.own_rank()) throw_corrupt("it names a buffer of another target");
  if (!suits_mpi({false, nullptr, where})) throw_corrupt("it asks for device memory that MPI cannot take");
  return buffers_.pin(where);
}

bulk_channel& transfers::bulk_with(int peer) const {
  bulk_channel* channel = net_.bulk(peer);
  if (channel == nullptr) throw_corrupt("it asks for bytes that its sender can address");
  return *channel;
}

bulk_channel::callback transfers::bulk_step(const shared_transfer& copy, int peer) {
  return [this, copy, peer](bool succeeded) {
    if (succeeded) return finish_step(copy, nullptr);
    finish_step(copy, peers_.make_loss(peers_.target_of(peer), concat("ferry: target ", peer, " died in a copy")));
  };
}

}  // namespace ferry::detail
