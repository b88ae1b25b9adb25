// The transfers whose bytes cross, packed, between two processes that share no memory.
#include "memory/transfer_engine.hpp"

namespace ferry::detail {
namespace {

/// A notice's receiver is running tasks, which one long receive would hold up.
bulk_channel::stream stream_of(const transfer& moved, bool is_read) noexcept {
  if (moved.notice) return bulk_channel::stream::paced;
  return is_read ? bulk_channel::stream::pulled : bulk_channel::stream::pushed;
}

}  // namespace

/// The sender does not wait for consent, so bytes that have no place are received and dropped.
void transfer_engine::on_write(int source, const write_bytes& order, reader& rest) {
  transfer asked{.from = {{peers_.target_of(source)}, {}}, .to = {order.buffer, order.layout}, .notice = order.notice};
  check_request(source, asked.to);
  const bool is_in_message = rest.remaining() == order.layout.size();
  if (!is_in_message && rest.remaining() != 0) throw_corrupt("it holds other bytes than it says");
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
  if (!is_in_message) copy->place_packed(copy->destination.bytes, order.layout);
  receive_packed(copy, rest);
}

void transfer_engine::pull(const shared_state& copy) {
  copy->is_pulled = true;
  copy->destination = pin(copy->to);
  if (copy->size() > short_transfer) copy->place_packed(copy->destination.bytes, copy->to.layout);
  messages_.ask(copy->peer, read_bytes{copy->from.buffer, copy->from.layout}, [this, copy](const request& reply) {
    if (reply.error) return finish_step(copy, reply.error);
    try {
      reader rest(reply.payload());
      receive_packed(copy, rest);
    } catch (...) {
      finish_step(copy, std::current_exception());
    }
  });
}

void transfer_engine::on_read(int source, const read_bytes& asked) {
  transfer reading{.from = {asked.buffer, asked.layout}, .to = transfer_end::at(nullptr, {})};
  check_request(source, reading.from);
  check_source(serve(source, asked.request, std::move(reading)), &transfer_engine::push);
}

void transfer_engine::check_request(int source, const transfer_end& own_end) const {
  if (messages_.shares_memory_with(source)) throw_corrupt("it asks for bytes that its sender can address");
  if (!can_reach(own_end)) throw_corrupt("it names a buffer of another target");
  if (!suits_mpi(own_end)) throw_corrupt("it asks for device memory that MPI cannot take");
}

/// Dropping a write takes as much memory as it has bytes. So a very long one first reads nothing at its end, which
/// fails if it has no place.
void transfer_engine::check_and_push(const shared_state& copy) {
  constexpr std::size_t longest_unchecked_write = std::size_t{16} << 20U;
  if (copy->size() <= longest_unchecked_write) return push(copy);
  messages_.ask(copy->peer, read_bytes{copy->to.buffer, {copy->to.layout.end(), 0}},
                [this, copy](const request& reply) {
                  if (reply.error) return finish_step(copy, reply.error);
                  attempt(copy, &transfer_engine::push);
                });
}

/// To the peer: as a write or, if the destination is not named, as the answer to its read.
void transfer_engine::push(const shared_state& copy) {
  copy->source = pin(copy->from);
  // Bulk spares a copy, but needs both processes to poll in turn. That does not pay for a piece that must be packed.
  const bool is_small_piece =
      !copy->from.layout.is_dense() && !copy->notice && copy->size() <= bulk_streams::least_part;
  if (copy->size() > short_transfer && !is_small_piece) copy->place_packed(copy->source.bytes, copy->from.layout);
  if (copy->scratch.size() == 0) return send_packed(copy);
  const auto pack_all = [](state& sent) {
    copy_strided(sent.source.bytes.data(), sent.from.layout, sent.packed.data(), sent.from.layout.packed());
  };
  repack(copy, pack_all, &transfer_engine::send_packed);
}

void transfer_engine::state::place_packed(std::span<std::byte> block, const strided_layout& layout) {
  const bool is_in_place = !block.empty() && layout.is_dense();
  if (!is_in_place) scratch.resize(layout.size());
  packed = {is_in_place ? block.data() + layout.offset : scratch.data(), layout.size()};
}

/// Packs or unpacks. Up to one part, that holds the lock no longer than MPI does for it.
void transfer_engine::repack(const shared_state& copy, void (*work)(state&), step next) {
  if (copy->packed.size() > bulk_streams::least_part) return copier_.submit(unlocked_step(copy, work, next));
  work(*copy);
  (this->*next)(copy);
}

void transfer_engine::send_packed(const shared_state& copy) {
  if (const std::exception_ptr& loss = peers_.loss(copy->peer)) return finish_step(copy, loss);
  const bool is_answer = copy->to.is_local;
  memory_writer message;
  if (is_answer) {
    write_message(message, result_header{copy->request});
  } else if (copy->notice) {
    write_message(message, write_bytes{copy->to.buffer, copy->to.layout, copy->notice});
  } else {
    write_message(message, write_bytes{copy->to.buffer, copy->to.layout, {}, open_step(copy, copy->peer)});
    ++copy->steps_left;
  }
  const strided_layout& layout = copy->from.layout;
  const bool is_in_message = copy->packed.empty();
  if (is_in_message) copy_strided(copy->source.bytes.data(), layout, message.extend(layout.size()), layout.packed());
  messages_.net().send(copy->peer, message, is_answer ? result_header::type.how : write_bytes::type.how);
  if (is_answer) copy->request = no_request;
  if (is_in_message) return succeed(copy);
  streams_.send(copy->peer, stream_of(*copy, is_answer), copy->packed, step_ender(copy));
  if (copy->asker || copy->notice) messages_.net().request_progress();  // No thread of this process waits for it.
}

void transfer_engine::receive_packed(const shared_state& copy, reader& rest) {
  const auto unpack_all = [](state& received) {
    const strided_layout& layout = received.to.layout;
    copy_strided(received.packed.data(), layout.packed(), received.destination.bytes.data(), layout);
  };
  const bool is_wanted = !copy->destination.bytes.empty();
  if (const std::size_t size = copy->to.layout.size(); rest.remaining() != 0 || copy->packed.empty()) {
    copy->packed = {const_cast<std::byte*>(rest.take(size)), size};
    if (is_wanted) unpack_all(*copy);
    return succeed(copy);
  }
  const auto on_received = [=, this](const std::exception_ptr& error) {
    if (error || !is_wanted || copy->scratch.size() == 0) return finish_step(copy, error);
    repack(copy, unpack_all, &transfer_engine::succeed);
  };
  streams_.receive(copy->peer, stream_of(*copy, copy->is_pulled), copy->packed, copy->began, on_received);
  if (copy->asker) messages_.net().request_progress();
}

}  // namespace ferry::detail
