// The transfers whose bytes cross, packed, between two processes that share no memory.
#include "memory/transfer_engine.hpp"

namespace ferry::detail {
namespace {

/// A notice's receiver is running tasks, which one long receive would hold up.
bulk_channel::stream stream_of_write(const transfer& write) noexcept {
  return write.notice ? bulk_channel::stream::paced : bulk_channel::stream::pushed;
}

}  // namespace

void transfer_engine::push(const shared_state& copy, int peer) {
  copy->peer = peer;
  pack_source(copy, &transfer_engine::send_write);
}

void transfer_engine::send_write(const shared_state& copy) {
  if (const std::exception_ptr& loss = peers_.loss(copy->peer)) return finish_step(copy, loss);
  write_bytes order{copy->to.buffer, copy->to.layout, copy->notice};
  if (!copy->notice) {
    order.request = open_step(copy, copy->peer);
    ++copy->steps_left;
  }
  memory_writer head;
  write_message(head, order);
  send_packed(copy, head, write_bytes::type.how, stream_of_write(*copy));
}

/// The sender does not wait for consent, so bytes that have no place are received and dropped.
void transfer_engine::on_write(int source, const write_bytes& order, reader& rest) {
  transfer asked{.from = {{peers_.target_of(source)}, {}}, .to = {order.buffer, order.layout}, .notice = order.notice};
  check_request(source, asked.to);
  if (order.layout.size() <= short_transfer && rest.remaining() != order.layout.size()) {
    throw_corrupt("it holds other bytes than it says");
  }
  const bool is_wanted = !order.notice || listener_->on_arriving(*order.notice);
  const shared_state copy = serve(source, order.request, std::move(asked));
  try {
    if (is_wanted) copy->destination = pin(copy->to);
  } catch (...) {
    if (!order.notice) copy->error = std::current_exception();
  }
  if (order.notice) {
    copy->began = now();
    copy->done = [this, &arrived = *copy](const std::exception_ptr& error) {
      trace_event event = as_event(arrived, {.kind = trace_event::sort::transfer});
      event.where = peers_.own_rank();
      listener_->on_arrived(*arrived.notice, !error, event);
    };
  }
  make_room(*copy);
  receive_packed(copy, rest, stream_of_write(*copy));
}

void transfer_engine::pull(const shared_state& copy, int peer) {
  copy->peer = peer;
  copy->destination = pin(copy->to);
  make_room(*copy);
  messages_.ask(peer, read_bytes{copy->from.buffer, copy->from.layout}, [this, copy](const request& reply) {
    if (reply.error) return finish_step(copy, reply.error);
    try {
      reader rest(reply.payload());
      receive_packed(copy, rest, bulk_channel::stream::pulled);
    } catch (...) {
      finish_step(copy, std::current_exception());
    }
  });
}

void transfer_engine::on_read(int source, const read_bytes& asked) {
  transfer reading{.from = {asked.buffer, asked.layout}, .to = transfer_end::at(nullptr, {})};
  check_request(source, reading.from);
  check_source(serve(source, asked.request, std::move(reading)), &transfer_engine::serve_read);
}

void transfer_engine::serve_read(const shared_state& copy) { pack_source(copy, &transfer_engine::send_answer); }

void transfer_engine::send_answer(const shared_state& copy) {
  memory_writer head;
  write_message(head, result_header{std::exchange(copy->request, no_request)});
  send_packed(copy, head, urgency::normal, bulk_channel::stream::pulled);
}

void transfer_engine::check_request(int source, const transfer_end& own_end) const {
  if (messages_.shares_memory_with(source)) throw_corrupt("it asks for bytes that its sender can address");
  if (!can_reach(own_end)) throw_corrupt("it names a buffer of another target");
  if (!suits_mpi(own_end)) throw_corrupt("it asks for device memory that MPI cannot take");
}

void transfer_engine::pack_source(const shared_state& copy, step next) {
  copy->source = pin(copy->from);
  if (copy->from.layout.is_dense()) {
    copy->packed = copy->source.bytes.subspan(copy->from.layout.offset);
    return (this->*next)(copy);
  }
  copy->scratch.resize(copy->size());
  copy->packed = {copy->scratch.data(), copy->scratch.size()};
  const auto pack_all = [](state& sent) {
    copy_strided(sent.source.bytes.data(), sent.from.layout, sent.packed.data(), sent.from.layout.packed());
  };
  repack(copy, pack_all, next);
}

/// Packs or unpacks. Up to one part, that holds the lock no longer than MPI does for it.
void transfer_engine::repack(const shared_state& copy, void (*work)(state&), step next) {
  if (copy->packed.size() > bulk_streams::least_part) return copier_.submit(unlocked_step(copy, work, next));
  work(*copy);
  (this->*next)(copy);
}

void transfer_engine::send_packed(const shared_state& copy, writer& head, urgency how, bulk_channel::stream stream) {
  const bool is_short = copy->packed.size() <= short_transfer;
  if (is_short) head.put(copy->packed.data(), copy->packed.size());
  messages_.net().send(copy->peer, head, how);
  if (is_short) return succeed(copy);
  streams_.send(copy->peer, stream, copy->packed, step_ender(copy));
  if (copy->asker || copy->notice) messages_.net().hurry();  // No thread of this process waits for it.
}

/// For bytes that come in bulk.
void transfer_engine::make_room(state& copy) {
  const strided_layout& layout = copy.to.layout;
  if (layout.size() <= short_transfer) return;
  if (!copy.destination.bytes.empty() && layout.is_dense()) {
    copy.packed = copy.destination.bytes.subspan(layout.offset);
  } else {
    copy.scratch.resize(layout.size());
    copy.packed = {copy.scratch.data(), copy.scratch.size()};
  }
}

void transfer_engine::receive_packed(const shared_state& copy, reader& rest, bulk_channel::stream stream) {
  const auto unpack_all = [](state& received) {
    const strided_layout& layout = received.to.layout;
    copy_strided(received.packed.data(), layout.packed(), received.destination.bytes.data(), layout);
  };
  const bool is_wanted = !copy->destination.bytes.empty();
  if (const std::size_t size = copy->to.layout.size(); size <= short_transfer) {
    copy->packed = {const_cast<std::byte*>(rest.take(size)), size};
    if (is_wanted) unpack_all(*copy);
    return succeed(copy);
  }
  streams_.receive(copy->peer, stream, copy->packed, copy->began, [=, this](const std::exception_ptr& error) {
    if (error || !is_wanted || copy->scratch.size() == 0) return finish_step(copy, error);
    repack(copy, unpack_all, &transfer_engine::succeed);
  });
  if (copy->asker) messages_.net().hurry();
}

}  // namespace ferry::detail
