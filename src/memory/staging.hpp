#pragma once

#include "memory/buffer_allocator.hpp"
#include "memory/transfer.hpp"

#include <deque>
#include <memory>
#include <vector>

namespace ferry::detail {

/// Carries out a transfer that has no direct way, such as from one kind of device to another. Each piece takes two
/// steps, into and out of a CPU buffer of this process, and several are under way at once. Needs the runtime's lock.
class staging {
 public:
  using step_starter = std::function<void(transfer&&)>;

  staging(buffer_allocator& buffers, step_starter start_step) : buffers_(buffers), start_step_(std::move(start_step)) {}

  /// A step of another process's staging never waits its turn: the two could wait for each other.
  void start(transfer&& wanted);

 private:
  struct staged_transfer : transfer {
    std::uint64_t started = 0;  ///< Of its length.
    std::size_t pieces_under_way = 0;
    bool has_more = true;
    std::exception_ptr error{};
  };
  using shared_transfer = std::shared_ptr<staged_transfer>;

  void start_waiting_pieces();
  void start_piece(const shared_transfer& copy);
  void finish_piece(const shared_transfer& copy, const transfer_end& between, const std::exception_ptr& error);
  resource take_buffer(std::size_t size);

  buffer_allocator& buffers_;
  step_starter start_step_;
  std::deque<shared_transfer> waiting_;
  std::vector<resource> spare_buffers_;
  std::size_t pieces_under_way_ = 0;  ///< Those that have waited their turn.
  bool is_starting_ = false;
};

}  // namespace ferry::detail
