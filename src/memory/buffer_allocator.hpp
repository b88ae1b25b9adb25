#pragma once

#include "base/work_queue.hpp"
#include "device/cpu_device.hpp"
#include "memory/device_table.hpp"
#include "runtime/request_table.hpp"
#include "runtime/process_table.hpp"

#include <ferry/detail/memory/resource.hpp>

namespace ferry::detail {

struct allocation {
  std::uint64_t size = 0;
  std::uint64_t alignment = 1;
  bool is_sparse = false;      ///< On a CPU: it takes memory only where it is touched.
  std::uint64_t reserved = 0;  ///< How much of a sparse one the node must have room for.
};

/// Allocates and frees buffers, here and on other targets. Needs the runtime's lock, except where noted.
class buffer_allocator {
 public:
  buffer_allocator(shared_file& file, const process_table& peers, network& net, request_table& requests, device_table& devices);

  /// Takes the lock itself, and waits.
  resource allocate(target owner, const allocation& wanted);

  /// The same in two halves, so that many owners can be asked at once. `reply` must be collected in between.
  void ask_for(target owner, const allocation& wanted, request& reply);
  static resource take_answer(target owner, const allocation& wanted, request& reply);

  /// On this process's CPU. Needs no lock.
  resource allocate_here(std::size_t size);

  /// Tells the owner, of a remote object too.
  void release(const resource& buffer);

  /// Whether this process can pin the buffers of `owner`: a CPU target of its node, or a device of its own.
  [[nodiscard]] bool can_reach(target owner) const;

  /// Of a buffer that can be reached. Throws `ferry::error` if it is stale.
  pinned_region pin(const region& where) { return pin(memory_of(peers_.unit_of(where.buffer.owner)), where); }

  /// Needs no lock.
  static pinned_region pin(local_device& memory, const region& where);

  /// Needs no lock.
  [[nodiscard]] cpu_device& cpu() noexcept { return cpu_; }

  void on_allocate(int source, const header& head, const allocation& wanted);
  void on_release(const resource& buffer);

  /// Without the lock.
  void stop();

 private:
  local_device& memory_of(unit_number unit);
  work_queue& queue_of(unit_number unit);
  block_id allocate_in(local_device& memory, const allocation& wanted);

  const process_table& peers_;
  network& net_;
  request_table& requests_;
  device_table& devices_;
  cpu_device cpu_;
  work_queue slow_work_{"ferry-alloc"};
};

}  // namespace ferry::detail
