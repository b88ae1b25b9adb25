#pragma once

#include "memory/buffer_allocator.hpp"
#include "memory/hazard_tracker.hpp"
#include "memory/poison_table.hpp"
#include "memory/relay.hpp"
#include "runtime/trace/recorder.hpp"

#include <ferry/detail/memory/resource.hpp>

#include <functional>
#include <memory>

namespace ferry::detail {

/// Carries out copies, this process's and those that others ask of it. Needs the runtime's lock, except where noted.
///
/// A copy is one `memmove` if this process can address both sides. If it can address one, the bytes go to or come
/// from the other's owner. Any other copy between two targets, and any long one, is handed to the source's owner.
///
/// Only the process that drives a device can address it. It copies directly if it reaches the other side too, or if MPI
/// takes the device's memory. Any other copy with a device goes through a relay.
class transfers {
 public:
  transfers(messenger& messages, hazard_tracker& order, poison_table& poison, buffer_allocator& buffers,
            device_table& devices, trace_recorder& trace, bool sends_cuda_memory);

  // These two take the lock themselves.
  void copy(const endpoint& from, const endpoint& to);
  completion* copy_async(const endpoint& from, const endpoint& to);

  void on_read(int source, const read_bytes& asked);
  void on_write(int source, const write_bytes& order, reader& rest);
  void on_copy(int source, const delegate_copy& order);

  [[nodiscard]] bool idle() const noexcept { return active_ == 0; }

 private:
  /// Up to this many bytes travel inside a message, or are copied under the lock.
  static constexpr std::size_t short_copy = std::size_t{24} << 10U;

  using callback = std::function<void(const std::exception_ptr&)>;

  struct transfer {
    [[nodiscard]] std::size_t size() const noexcept { return from.where.size; }

    endpoint from;
    endpoint to;
    callback done;
    pinned_region source{};
    pinned_region destination{};
    hazard_tracker::entry order{};
    std::size_t steps_left = 1;
    std::exception_ptr error{};
    std::int64_t traced_since = 0;
    bool is_relay_leg = false;
    bool caller_waits = false;
    bool holds_up_traced_job = false;
    bool is_left_to_caller = false;  ///< `done` was called early, for the caller to do the `memmove`.
  };
  using shared_transfer = std::shared_ptr<transfer>;

  shared_transfer make_transfer(const endpoint& from, const endpoint& to, callback done);
  [[nodiscard]] std::vector<buffer_use> checked_uses(const endpoint& from, const endpoint& to) const;
  void start_in_order(const shared_transfer& copy, std::vector<buffer_use> uses);
  void start(const shared_transfer& copy);
  void start_moving(const shared_transfer& copy);
  void record(const transfer& copy);
  void start_relay_leg(const endpoint& from, const endpoint& to, callback done);
  void choose_route(const shared_transfer& copy);
  void choose_device_route(const shared_transfer& copy);
  void move_here(const shared_transfer& copy);
  void move_on(local_device& mover, const shared_transfer& copy);
  void send_through_relay(const shared_transfer& copy);
  void push(const shared_transfer& copy);
  void pull(const shared_transfer& copy);
  void delegate(const shared_transfer& copy, int peer);
  void finish_step(const shared_transfer& copy, const std::exception_ptr& error);
  void finish(const shared_transfer& copy, const std::exception_ptr& error);

  /// The request whose answer is a step of `copy`.
  std::uint32_t open_step(const shared_transfer& copy, int peer);
  bulk_channel::callback bulk_step(const shared_transfer& copy, int peer);
  bulk_channel& bulk_with(int peer) const;
  [[nodiscard]] int rank_of(const endpoint& side) const;
  [[nodiscard]] bool can_reach(const endpoint& side) const;
  [[nodiscard]] bool suits_mpi(const endpoint& side) const;
  pinned_region pin(const endpoint& side);
  pinned_region pin_own(const region& where);

  messenger& messages_;
  hazard_tracker& hazards_;
  poison_table& poison_;
  buffer_allocator& buffers_;
  device_table& devices_;
  trace_recorder& trace_;
  relay relay_;
  bool sends_cuda_memory_;
  std::size_t active_ = 0;
};

}  // namespace ferry::detail
