#pragma once

#include "memory/buffer_allocator.hpp"
#include "memory/bulk_streams.hpp"
#include "memory/poison_table.hpp"
#include "memory/staging.hpp"

#include <memory>

namespace ferry::detail {

/// Moves strided bytes between any two places, for buffers, graphs and global arrays, in this process and for others.
/// It orders nothing, and reads nothing that is poisoned. Needs the runtime's lock, except where noted.
///
/// A transfer is one copy if this process can address both ends. If it can address one, the bytes go to or come from
/// the other's owner, packed. Any other between two targets, and any long one, is handed to the source's owner.
///
/// Only the process that drives a device can address it. It copies directly if it reaches the other end too, or if MPI
/// takes the device's memory. Any other transfer with a device is staged through CPU memory.
class transfer_engine {
 public:
  transfer_engine(messenger& messages, buffer_allocator& buffers, device_table& devices, poison_table& poison,
                  trace_recorder& trace, bool sends_device_memory);

  void start(transfer&& wanted);

  /// Spares a copy within CPU memory all bookkeeping. Returns false, with nothing done, if it takes `start`.
  /// With `run_long_copy` it takes longer ones too, and releases the lock for them.
  bool try_at_once(const transfer& wanted);

  void listen(notice_listener& listener) noexcept { listener_ = &listener; }

  void on_read(int source, const read_bytes& asked);
  void on_write(int source, const write_bytes& order, reader& rest);
  void on_delegate(int source, const delegate_transfer& order);

  /// Whether it does nothing for other processes. Whoever starts a transfer here keeps count of it.
  [[nodiscard]] bool idle() const noexcept { return served_ == 0; }

  /// Without the lock.
  void stop() { copier_.stop(); }

 private:
  /// Up to this many bytes travel inside a message, or are copied under the lock.
  static constexpr std::size_t short_transfer = std::size_t{24} << 10U;
  /// Past this, waking the source's owner costs nothing in comparison, and the caller's core and caches are spared.
  static constexpr std::size_t longest_copy_for_others = std::size_t{4} << 20U;

  struct state : transfer {
    explicit state(transfer&& wanted) : transfer(std::move(wanted)) {}

    /// Sets `packed`: within the block if there is one and the layout is dense, and otherwise in `scratch`.
    void place_packed(std::span<std::byte> block, const strided_layout& layout);

    pinned_region source;
    pinned_region destination;
    std::size_t steps_left = 1;
    std::exception_ptr error;
    time_point began{};

    std::optional<int> asker;             ///< Unless this process has started it.
    request_number request = no_request;  ///< Its request, until that has been answered.

    // Between nodes.
    int peer = 0;  ///< The process at the other end.
    bool is_pulled = false;
    std::span<std::byte> packed;  ///< What goes or comes in bulk.
    byte_buffer scratch;
  };
  using shared_state = std::shared_ptr<state>;
  using step = void (transfer_engine::*)(const shared_state&);

  // transfer_engine.cpp
  shared_state serve(int asker, request_number number, transfer&& asked);
  void check_source(const shared_state& copy, step next);
  void attempt(const shared_state& copy, step next);
  void choose_route(const shared_state& copy);
  void choose_device_route(const shared_state& copy);
  void copy_here(const shared_state& copy);
  void copy_on(accelerator& device, const shared_state& copy);
  std::function<void()> unlocked_step(const shared_state& copy, void (*work)(state&), step next);
  void stage(const shared_state& copy);
  void delegate(const shared_state& copy, int peer);
  transfer_callback step_ender(const shared_state& copy);
  request_number open_step(const shared_state& copy, int peer);
  void finish_step(const shared_state& copy, const std::exception_ptr& error);
  void succeed(const shared_state& copy) { finish_step(copy, nullptr); }
  void finish(state& copy);
  [[nodiscard]] trace_event as_event(const state& copy, trace_event event) const;
  [[nodiscard]] int rank_of(const transfer_end& end) const;
  [[nodiscard]] bool can_reach(const transfer_end& end) const;
  [[nodiscard]] bool suits_mpi(const transfer_end& end) const;
  pinned_region pin(const transfer_end& end);

  // remote_transfers.cpp
  void check_and_push(const shared_state& copy);
  void push(const shared_state& copy);
  void pull(const shared_state& copy);
  void check_request(int source, const transfer_end& own_end) const;
  void repack(const shared_state& copy, void (*work)(state&), step next);
  void send_packed(const shared_state& copy);
  void receive_packed(const shared_state& copy, reader& rest);

  messenger& messages_;
  const process_table& peers_;
  buffer_allocator& buffers_;
  device_table& devices_;
  poison_table& poison_;
  trace_recorder& trace_;
  bool sends_device_memory_;
  notice_listener* listener_ = nullptr;
  bulk_streams streams_;
  staging staging_;
  work_queue copier_{"ferry-memcpy"};
  std::size_t served_ = 0;
};

}  // namespace ferry::detail
