#include "memory/buffer_allocator.hpp"

#include "gpu/device_server.hpp"
#include "memory/hazard_tracker.hpp"
#include "runtime/sync/runtime_lock.hpp"

#include <ferry/detail/call/future_states.hpp>

#include <bit>

namespace ferry::detail {
namespace {

block_id block_of(const resource& buffer) { return {buffer.slot, buffer.generation}; }

bool is_large(const resource& buffer) { return (buffer.flags & resource::large) != 0; }

resource name_of_block(target owner, block_id block, std::size_t size) {
  return {owner, block.record, block.generation, cpu_device::is_large(size) ? resource::large : 0};
}

}  // namespace

buffer_allocator::buffer_allocator(shared_file& file, const process_table& peers, network& net, request_table& requests,
                               device_table& devices)
    : peers_(peers), net_(net), requests_(requests), devices_(devices), cpu_(file) {}

local_device& buffer_allocator::memory_of(unit_number unit) {
  if (unit == cpu_unit) return cpu_;
  return devices_.at(unit).hardware;
}

/// Each device has its own, since its driver may wait for a long kernel.
work_queue& buffer_allocator::queue_of(unit_number unit) { return unit == cpu_unit ? slow_work_ : devices_.at(unit).slow_work; }

bool buffer_allocator::can_reach(target owner) const {
  const int rank = peers_.rank_of(owner);
  return owner.kind() == device::cpu ? net_.bulk(rank) == nullptr : rank == peers_.own_rank();
}

resource buffer_allocator::allocate(target owner, const allocation& wanted) {
  if (peers_.rank_of(owner) != peers_.own_rank()) {
    request reply;
    ask_for(owner, wanted, reply);
    reply.collect();
    return take_answer(owner, wanted, reply);
  }
  std::unique_lock lock(runtime_lock);
  local_device& memory = memory_of(peers_.unit_of(owner));
  lock.unlock();
  return name_of_block(owner, allocate_in(memory, wanted), wanted.size);
}

resource buffer_allocator::allocate_here(std::size_t size) {
  return name_of_block(peers_.target_of(peers_.own_rank()), cpu_.allocate(size, 1), size);
}

block_id buffer_allocator::allocate_in(local_device& memory, const allocation& wanted) {
  return wanted.is_sparse && &memory == &cpu_ ? cpu_.allocate_sparse(wanted.size, wanted.reserved)
                                              : memory.allocate(wanted.size, wanted.alignment);
}

void buffer_allocator::ask_for(target owner, const allocation& wanted, request& reply) {
  const runtime_guard lock(runtime_lock);
  reply.error = peers_.loss(owner);
  if (reply.error) return reply.complete_locked();
  const int rank = peers_.rank_of(owner);
  reply.unit = peers_.unit_of(owner);
  const header head{.kind = message_kind::allocate, .unit = reply.unit, .request = requests_.open(reply, rank)};
  send_message(net_, rank, urgency::prompt, head, wanted);
}

resource buffer_allocator::take_answer(target owner, const allocation& wanted, request& reply) {
  return name_of_block(owner, take_reply<block_id>(reply), wanted.size);
}

void buffer_allocator::on_allocate(int source, const header& head, const allocation& wanted) {
  if (!std::has_single_bit(wanted.alignment) || wanted.alignment > max_buffer_alignment) {
    throw_corrupt("it asks for an impossible alignment");
  }
  queue_of(head.unit).submit([this, source, number = head.request, wanted, &memory = memory_of(head.unit)] {
    try {
      const block_id block = allocate_in(memory, wanted);
      const runtime_guard lock(runtime_lock);
      requests_.answer(source, number, urgency::normal, block);
      net_.flush();
    } catch (...) {
      const runtime_guard lock(runtime_lock);
      requests_.answer_with(source, number, std::current_exception());
    }
  });
}

void buffer_allocator::release(const resource& buffer) {
  const int owner = peers_.rank_of(buffer.owner);
  const bool is_mapped = can_reach(buffer.owner) && (buffer.flags & resource::object) == 0;
  // Slices are stale from now, not from when the owner hears.
  if (is_mapped) memory_of(peers_.unit_of(buffer.owner)).retire(block_of(buffer));
  const bool is_on_device = buffer.owner.kind() != device::cpu;
  if (is_on_device && owner == peers_.own_rank()) {
    memory_writer message;
    write_value(message, header{.kind = message_kind::release});
    write_value(message, buffer);
    net_.deliver(owner, message);  // A thread that calls only its own devices may never poll.
  } else if (!peers_.loss(owner)) {
    const urgency how = is_large(buffer) || is_on_device ? urgency::prompt : urgency::normal;
    send_message(net_, owner, how, {.kind = message_kind::release}, buffer);
  } else if (is_mapped) {
    slow_work_.submit([this, buffer] { cpu_.discard_orphan(block_of(buffer)); });
  }
}

void buffer_allocator::on_release(const resource& buffer) {
  const unit_number unit = peers_.unit_of(buffer.owner);
  local_device& memory = memory_of(unit);
  memory.retire(block_of(buffer));
  slow_work_.submit([&memory, buffer] { memory.release(block_of(buffer)); });
}

pinned_region buffer_allocator::pin(local_device& memory, const region& where) {
  pinned_region pinned = memory.pin(block_of(where.buffer));
  if (pinned.bytes.data() == nullptr) throw_stale(where.buffer);
  if (where.offset > pinned.bytes.size() || where.size > pinned.bytes.size() - where.offset) {
    throw_corrupt("a slice reaches past its buffer");
  }
  pinned.bytes = pinned.bytes.subspan(where.offset, where.size);
  return pinned;
}

void buffer_allocator::stop() {
  slow_work_.stop();
  cpu_.stop();
}

}  // namespace ferry::detail
