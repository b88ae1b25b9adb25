#pragma once

#include "device/cpu/block_allocator.hpp"
#include "device/cpu/node_memory.hpp"
#include "offload/request_table.hpp"
#include "offload/roster.hpp"
#include "offload/worker.hpp"

#include <ferry/detail/offload/resource.hpp>

namespace ferry::detail {

struct pinned_region {
  pinned_block block;
  std::span<std::byte> bytes;
};

/// Allocates and frees buffers, here and on other targets. Needs the runtime's lock, except where noted.
class buffer_service {
 public:
  buffer_service(shared_file& file, const roster& peers, network& net, request_table& requests, worker& chores);

  /// Takes the lock itself, and waits.
  resource allocate(int rank, std::size_t size);

  /// Tells the owner, of a remote object too.
  void release(const resource& buffer);

  /// Whether this process can address the buffers of `rank`.
  [[nodiscard]] bool can_reach(int rank) const noexcept { return net_.bulk(rank) == nullptr; }

  /// Of a buffer that can be reached. Throws `ferry::error` if it is stale. Needs no lock.
  pinned_region pin(const region& where);

  /// Frees what was still in use when it was released. Call it without the lock.
  void sweep() { allocator_.sweep(); }

  void on_allocate(int source, std::uint32_t number, std::size_t size);
  void on_release(const resource& buffer);

 private:
  block_id ask_owner(int rank, std::size_t size);

  const roster& peers_;
  network& net_;
  request_table& requests_;
  worker& chores_;
  node_memory memory_;
  block_allocator allocator_;
};

}  // namespace ferry::detail
