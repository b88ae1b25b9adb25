#include "offload/buffer_service.hpp"

#include "offload/ledger.hpp"
#include "offload/runtime_lock.hpp"

#include <ferry/detail/offload/future_states.hpp>

namespace ferry::detail {
namespace {

block_id block_of(const resource& buffer) { return {buffer.slot, buffer.generation}; }

bool is_large(const resource& buffer) { return (buffer.flags & resource::large) != 0; }

}  // namespace

buffer_service::buffer_service(shared_file& file, const roster& peers, network& net, request_table& requests,
                               worker& chores)
    : peers_(peers), net_(net), requests_(requests), chores_(chores), memory_(file), allocator_(memory_) {}

resource buffer_service::allocate(int rank, std::size_t size) {
  const block_id block = rank == peers_.own_rank() ? allocator_.allocate(size) : ask_owner(rank, size);
  const std::uint32_t flags = block_allocator::is_large(size) ? resource::large : 0;
  return {peers_.target_of(rank), block.record, block.generation, flags};
}

block_id buffer_service::ask_owner(int rank, std::size_t size) {
  request reply;
  {
    const runtime_guard lock(runtime_lock);
    peers_.check_alive(rank);
    const header head{.kind = message_kind::allocate, .request = requests_.open(reply, rank)};
    send_message(net_, rank, urgency::prompt, head, size);
  }
  reply.collect();
  return take_reply<block_id>(reply);
}

void buffer_service::on_allocate(int source, std::uint32_t number, std::size_t size) {
  chores_.submit([this, source, number, size] {
    try {
      const block_id block = allocator_.allocate(size);
      const runtime_guard lock(runtime_lock);
      requests_.answer(source, number, urgency::normal, block);
      net_.flush();
    } catch (...) {
      const runtime_guard lock(runtime_lock);
      requests_.answer_with(source, number, std::current_exception());
    }
  });
}

void buffer_service::release(const resource& buffer) {
  const int owner = buffer.owner.id();
  const bool is_mapped = can_reach(owner) && (buffer.flags & resource::object) == 0;
  if (is_mapped) memory_.retire(block_of(buffer));  // Slices are stale from now, not from when the owner hears.
  if (!peers_.loss(owner)) {
    send_message(net_, owner, is_large(buffer) ? urgency::prompt : urgency::normal, {.kind = message_kind::release},
                 buffer);
  } else if (is_mapped) {
    chores_.submit([this, buffer] { memory_.discard_orphan(block_of(buffer)); });
  }
}

void buffer_service::on_release(const resource& buffer) {
  memory_.retire(block_of(buffer));
  chores_.submit([this, buffer] { allocator_.release(block_of(buffer)); });
}

pinned_region buffer_service::pin(const region& where) {
  pinned_block block = memory_.pin(block_of(where.buffer));
  if (!block) throw_stale(where.buffer);
  const std::span<std::byte> whole = block.bytes();
  if (where.offset > whole.size() || where.size > whole.size() - where.offset) {
    throw_corrupt("a slice reaches past its buffer");
  }
  return {std::move(block), whole.subspan(where.offset, where.size)};
}

}  // namespace ferry::detail
