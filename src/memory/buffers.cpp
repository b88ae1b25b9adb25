// The untyped side of <ferry/buffer.hpp> and <ferry/copy.hpp>.
#include "base/text.hpp"
#include "memory/service.hpp"

#include <ferry/detail/memory/resource.hpp>

#include <limits>

namespace ferry::detail {
namespace {

/// A copy in a call on a device comes after the work that the call has queued.
void follow_own_kernels() {
  if (accelerator* served = accelerator::current()) served->wait_for_kernels();
}

/// In a call on a device, a local range may be a span of the device's memory.
endpoint with_owner(endpoint side) {
  accelerator* const served = accelerator::current();
  if (side.is_local && served != nullptr && served->holds({side.local, side.where.size})) {
    side.where.buffer.owner = this_target();
  }
  return side;
}

/// Kernels may have a `local()` span of a buffer that a call on its device drops.
void wait_before_freeing(const resource& what) noexcept {
  const scheduler* const served = scheduler::of_this_device();
  if (served == nullptr || served->self != what.owner || (what.flags & resource::object) != 0) return;
  try {
    accelerator::current()->wait_for_queue();
  } catch (const error&) {  // NOLINT(bugprone-empty-catch): the device is lost, which the call's answer will say.
  }
}

}  // namespace

resource allocate_buffer(target owner, std::size_t count, std::size_t element_size, std::size_t alignment,
                         bool isa_dependent) {
  auto& memory = service_of<memory_service>();
  if (count > std::numeric_limits<std::size_t>::max() / element_size) {
    throw make_error("cannot allocate a buffer of ", count, " elements of ", describe_bytes(element_size),
                     ": no machine has that much memory. Check the count for a negative number");
  }
  resource buffer = memory.buffers.allocate(owner, {count * element_size, alignment});
  if (isa_dependent) buffer.flags |= resource::isa_dependent;
  if (owner.kind() == device::cpu && count * element_size <= spare_buffers::largest) buffer.flags |= resource::reusable;
  if (owner == this_target()) buffer.flags |= resource::made_by_owner;
  return buffer;
}

void release_resource(const resource& what) noexcept {
  if (what.slot == 0) return;
  wait_before_freeing(what);
  const runtime_guard lock(runtime_lock);
  runtime_context* runtime = runtime_context::if_running();
  if (runtime != nullptr && runtime->peers.knows(what.owner)) runtime->get<memory_service>().hazards.drop(what);
}

void throw_bad_slice(std::size_t offset, std::size_t count, std::size_t size) {
  throw make_error("a slice of ", count, " elements at offset ", offset, " is out of range: there are ", size,
                   ". The arguments are slice(offset, count)");
}

void throw_unequal_copy(std::size_t from_count, std::size_t to_count) {
  throw make_error("the sizes of a copy differ: the source has ", from_count, " elements and the destination ",
                   to_count, ". Use slice(offset, count) or a std::span to make them equal");
}

void copy_bytes(const endpoint& from, const endpoint& to) {
  follow_own_kernels();
  service_of<memory_service>().copies.copy(with_owner(from), with_owner(to));
}

completion* start_copy(const endpoint& from, const endpoint& to) {
  follow_own_kernels();
  return service_of<memory_service>().copies.copy_async(with_owner(from), with_owner(to));
}

}  // namespace ferry::detail
