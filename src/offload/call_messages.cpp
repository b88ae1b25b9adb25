#include <ferry/detail/offload/call_messages.hpp>

#include "base/text.hpp"
#include "offload/engine.hpp"
#include "offload/runtime_lock.hpp"

namespace ferry::detail {
namespace {

void check_buffer_is_on(target where, const buffer_use& use, const roster& peers) {
  const int owner = peers.rank_of(use.where.buffer.owner);
  if (owner == where.id()) return;
  throw make_error("a buffer on target ", owner, " cannot fill a span in a call on target ", where.id(),
                   ". Call it on the buffer's target(), or copy the data to a buffer there");
}

}  // namespace

void throw_null_function() { throw make_error("the function to call is a null pointer"); }

void throw_wrong_extent(std::size_t given, std::size_t extent) {
  throw make_error("a buffer of ", given, " elements cannot fill a span of ", extent, ". Pass a slice of that size");
}

void outgoing_message::give_back() noexcept {
  engine_.net.abandon(peer_, size());
  runtime_lock.unlock();
}

outgoing_call::outgoing_call(target where, callable_ref callable, std::span<const buffer_use> uses)
    : outgoing_message(engine::current(), where.id()), callable_(callable), uses_(uses) {
  static_cast<void>(engine_.peers.rank_of(where));
  if (uses.empty()) [[likely]] {
    std::unique_lock lock(runtime_lock);
    const std::span<std::byte> room = engine_.calls_out.reserve(*this);
    if (!room.empty()) {
      borrow(room);
      lock.release();
    }
  }
  extend(sizeof(header));
  for (const buffer_use& use : uses) {
    check_buffer_is_on(where, use, engine_.peers);
    write_value(*this, use);
  }
}

void outgoing_call::keep_alive(const resource& what) {
  if (what.slot == 0) return;
  leave_borrowed_space();
  const std::size_t used = kept_alive_.size();
  if (used == kept_alive_.capacity()) kept_alive_.resize(2 * used + 4 * sizeof what);
  kept_alive_.resize(used + sizeof what);
  std::memcpy(kept_alive_.data() + used, &what, sizeof what);
}

void outgoing_call::send(request* reply) {
  if (!borrowed_) [[unlikely]] {
    engine_.calls_out.send_stored(*this, reply, current_strand());
    const runtime_guard lock(runtime_lock);
    engine_.after_send();
    return;
  }
  engine_.calls_out.send_in_place(*this, reply, current_strand());
  borrowed_ = false;
  const runtime_guard lock(runtime_lock, std::adopt_lock);
  engine_.after_send();
}

std::span<std::byte> incoming_call::next_buffer(access how, std::size_t element_size, std::size_t alignment) {
  const std::span<std::byte> bytes = job_.next_buffer(how);
  if (bytes.size() % element_size != 0 || reinterpret_cast<std::uintptr_t>(bytes.data()) % alignment != 0) {
    throw_corrupt("a slice does not fit its element type");
  }
  return bytes;
}

outgoing_reply::outgoing_reply(incoming_call& call)
    : outgoing_message(call.job_.runtime, call.job_.source), job_(call.job_) {
  std::unique_lock lock(runtime_lock);
  const std::span<std::byte> room = engine_.net.reserve(peer_);
  if (!room.empty()) {
    borrow(room);
    lock.release();
  }
  write_value(*this, header{.kind = message_kind::result, .request = job_.head.request});
}

void outgoing_reply::send() {
  if (borrowed_) [[likely]] {
    engine_.net.commit(peer_, size());
    borrowed_ = false;
    runtime_lock.unlock();
  } else {
    const runtime_guard lock(runtime_lock);
    engine_.net.send(peer_, *this);
  }
  job_.answered = true;
}

}  // namespace ferry::detail
