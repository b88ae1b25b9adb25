// The untyped side of <ferry/buffer.hpp> and <ferry/copy.hpp>.
#include "base/text.hpp"
#include "offload/engine.hpp"

#include <ferry/detail/offload/resource.hpp>

#include <limits>

namespace ferry::detail {

resource allocate_buffer(target owner, std::size_t count, std::size_t element_size, bool isa_dependent) {
  engine& runtime = engine::current();
  const int rank = runtime.peers.rank_of(owner);
  if (count > std::numeric_limits<std::size_t>::max() / element_size) {
    throw make_error("cannot allocate a buffer of ", count, " elements of ", describe_bytes(element_size),
                     ": no machine has that much memory. Check the count for a negative number");
  }
  resource buffer = runtime.buffers.allocate(rank, count * element_size);
  if (isa_dependent) buffer.flags |= resource::isa_dependent;
  return buffer;
}

void release_resource(const resource& what) noexcept {
  if (what.slot == 0) return;
  const runtime_guard lock(runtime_lock);
  engine* runtime = engine::if_running();
  if (runtime != nullptr && runtime->peers.knows(what.owner)) runtime->buffer_order.drop(what);
}

void throw_bad_slice(std::size_t offset, std::size_t count, std::size_t size) {
  throw make_error("a slice of ", count, " elements at offset ", offset, " is out of range: there are ", size,
                   ". The arguments are slice(offset, count)");
}

void throw_unequal_copy(std::size_t from_count, std::size_t to_count) {
  throw make_error("the sizes of a copy differ: the source has ", from_count, " elements and the destination ",
                   to_count, ". Use slice(offset, count) or a std::span to make them equal");
}

void copy_bytes(const endpoint& from, const endpoint& to) { engine::current().copies.copy(from, to); }

completion* start_copy(const endpoint& from, const endpoint& to) {
  return engine::current().copies.copy_async(from, to);
}

}  // namespace ferry::detail
