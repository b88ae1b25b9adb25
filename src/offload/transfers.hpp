#pragma once

#include "offload/buffer_service.hpp"
#include "offload/ledger.hpp"

#include <ferry/detail/offload/resource.hpp>

#include <functional>
#include <memory>

namespace ferry::detail {

/// Carries out copies, this process's and those that others ask of it. Needs the runtime's lock, except where noted.
///
/// A copy is one `memmove` if this process can address both sides. If it can address one, the bytes go to or come
/// from the other's owner. Any other copy between two targets, and any long one, is handed to the source's owner.
class transfers {
 public:
  transfers(const roster& peers, network& net, request_table& requests, ledger& order, buffer_service& buffers,
            worker& chores);

  // These two take the lock themselves.
  void copy(const endpoint& from, const endpoint& to);
  completion* copy_async(const endpoint& from, const endpoint& to);

  void on_read(int source, std::uint32_t number, reader& in);
  void on_write(int source, std::uint32_t number, reader& in);
  void on_copy(int source, std::uint32_t number, reader& in);

  [[nodiscard]] bool idle() const noexcept { return active_ == 0; }

 private:
  using callback = std::function<void(const std::exception_ptr&)>;
  struct transfer;
  using shared_transfer = std::shared_ptr<transfer>;

  shared_transfer make_transfer(const endpoint& from, const endpoint& to, callback done);
  [[nodiscard]] std::vector<buffer_use> checked_uses(const endpoint& from, const endpoint& to) const;
  void start_in_order(const shared_transfer& copy, std::vector<buffer_use> uses);
  void start(const shared_transfer& copy);
  void choose_route(const shared_transfer& copy);
  void move_here(const shared_transfer& copy);
  void push(const shared_transfer& copy);
  void pull(const shared_transfer& copy);
  void delegate(const shared_transfer& copy);
  void finish_step(const shared_transfer& copy, const std::exception_ptr& error);

  /// The request whose answer is a step of `copy`.
  std::uint32_t open_step(const shared_transfer& copy, int peer);
  bulk_channel::callback bulk_step(const shared_transfer& copy, int peer);
  bulk_channel& bulk_with(int peer) const;
  [[nodiscard]] int rank_of(const endpoint& side) const;
  pinned_region pin(const endpoint& side);
  pinned_region pin_own(const region& where);

  const roster& peers_;
  network& net_;
  request_table& requests_;
  ledger& ledger_;
  buffer_service& buffers_;
  worker& chores_;
  std::size_t active_ = 0;
};

}  // namespace ferry::detail
