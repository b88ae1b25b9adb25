#include "memory/buffer_allocator.hpp"

#include "memory/hazard_tracker.hpp"

#include <bit>

namespace ferry::detail {
namespace {

block_id block_of(const resource& buffer) { return {buffer.slot, buffer.generation}; }

bool is_large(const resource& buffer) { return (buffer.flags & resource::large) != 0; }

resource name_of_block(target owner, block_id block, std::size_t size) {
  return {owner, block.record, block.generation, cpu_device::is_large(size) ? resource::large : 0};
}

}  // namespace

buffer_allocator::buffer_allocator(shared_file& file, messenger& messages, device_table& devices)
    : messages_(messages), devices_(devices), cpu_(file) {}

local_device& buffer_allocator::memory_of(unit_number unit) {
  if (unit == cpu_unit) return cpu_;
  return devices_.at(unit).hardware;
}

bool buffer_allocator::can_reach(target owner) const {
  const int rank = messages_.peers.rank_of(owner);
  return owner.kind() == device::cpu ? messages_.shares_memory_with(rank) : rank == messages_.peers.own_rank();
}

resource buffer_allocator::allocate(target owner, const allocation& wanted) {
  if (messages_.peers.rank_of(owner) != messages_.peers.own_rank()) {
    request reply;
    ask_for(owner, wanted, reply);
    reply.collect();
    return take_answer(owner, wanted, reply);
  }
  std::unique_lock lock(runtime_lock);
  local_device& memory = memory_of(messages_.peers.unit_of(owner));
  lock.unlock();
  return name_of_block(owner, allocate_in(memory, wanted), wanted.size);
}

resource buffer_allocator::allocate_here(std::size_t size) {
  return name_of_block(messages_.peers.own_target(), cpu_.allocate(size, 1), size);
}

block_id buffer_allocator::allocate_in(local_device& memory, const allocation& wanted) {
  return wanted.is_sparse && &memory == &cpu_ ? cpu_.allocate_sparse(wanted.size, wanted.reserved)
                                              : memory.allocate(wanted.size, wanted.alignment);
}

void buffer_allocator::ask_for(target owner, const allocation& wanted, request& reply) {
  const runtime_guard lock(runtime_lock);
  reply.unit = messages_.peers.unit_of(owner);
  messages_.ask(messages_.peers.rank_of(owner), allocate_block{owner, wanted}, reply);
}

resource buffer_allocator::take_answer(target owner, const allocation& wanted, request& reply) {
  return name_of_block(owner, take_reply<block_id>(reply), wanted.size);
}

void buffer_allocator::on_allocate(int source, const allocate_block& asked) {
  if (!std::has_single_bit(asked.wanted.alignment) || asked.wanted.alignment > max_buffer_alignment) {
    throw_corrupt("it asks for an impossible alignment");
  }
  const unit_number unit = messages_.peers.unit_of(asked.owner);
  work_queue& queue = unit == cpu_unit ? slow_work_ : devices_.at(unit).slow_work;
  queue.submit([this, source, asked, &memory = memory_of(unit)] {
    try {
      const block_id block = allocate_in(memory, asked.wanted);
      const runtime_guard lock(runtime_lock);
      messages_.answer(source, asked.request, block);
      messages_.net().flush();
    } catch (...) {
      const runtime_guard lock(runtime_lock);
      messages_.answer_with(source, asked.request, std::current_exception());
    }
  });
}

void buffer_allocator::release(const resource& buffer) {
  const int owner = messages_.peers.rank_of(buffer.owner);
  const bool is_mapped = can_reach(buffer.owner) && (buffer.flags & resource::object) == 0;
  // Slices are stale from now, not from when the owner hears.
  if (is_mapped) memory_of(messages_.peers.unit_of(buffer.owner)).retire(block_of(buffer));
  const bool is_on_device = buffer.owner.kind() != device::cpu;
  if (is_on_device && owner == messages_.peers.own_rank()) {
    memory_writer message;
    write_message(message, free_resource{buffer});
    messages_.net().deliver(owner, message);  // A thread that calls only its own devices may never poll.
  } else if (!messages_.peers.loss(owner)) {
    const urgency how = is_large(buffer) || is_on_device ? urgency::prompt : urgency::normal;
    messages_.send(owner, free_resource{buffer}, how);
  } else if (is_mapped) {
    slow_work_.submit([this, buffer] { cpu_.discard_orphan(block_of(buffer)); });
  }
}

void buffer_allocator::free_own(const resource& buffer) {
  const unit_number unit = messages_.peers.unit_of(buffer.owner);
  local_device& memory = memory_of(unit);
  memory.retire(block_of(buffer));
  slow_work_.submit([&memory, buffer] { memory.release(block_of(buffer)); });
}

pinned_region buffer_allocator::pin(local_device& memory, const region& where) {
  pinned_region pinned = memory.pin(block_of(where.buffer));
  if (pinned.bytes.data() == nullptr) throw stale_error(where.buffer);
  if (where.offset > pinned.bytes.size() || where.size > pinned.bytes.size() - where.offset) {
    throw_corrupt("a slice reaches past its buffer");
  }
  pinned.bytes = pinned.bytes.subspan(where.offset, where.size);
  return pinned;
}

}  // namespace ferry::detail
