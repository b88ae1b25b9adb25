#pragma once

#include "memory/buffer_allocator.hpp"

#include <deque>
#include <functional>
#include <memory>
#include <vector>

namespace ferry::detail {

/// Carries a copy that has no direct way, such as from an OpenCL device to a GPU on another node. Each piece takes two
/// legs, into and out of a CPU buffer of this process, and several are under way at once. Needs the runtime's lock.
class relay {
 public:
  using callback = std::function<void(const std::exception_ptr&)>;
  using leg_starter = std::function<void(const endpoint& from, const endpoint& to, callback done)>;

  relay(buffer_allocator& buffers, leg_starter start_leg) : buffers_(buffers), start_leg_(std::move(start_leg)) {}

  /// A copy that is a leg of another process's relay never waits its turn: two relays could wait for each other.
  void start(const endpoint& from, const endpoint& to, bool is_leg, callback done);

 private:
  struct journey {
    endpoint from;
    endpoint to;
    callback done;
    std::size_t started = 0;  ///< Bytes.
    std::size_t pieces_under_way = 0;
    bool has_more = true;
    std::exception_ptr error{};
  };
  using shared_journey = std::shared_ptr<journey>;

  void start_waiting_pieces();
  void start_piece(const shared_journey& copy);
  void finish_piece(const shared_journey& copy, const resource& stop, const std::exception_ptr& error);
  resource take_stop();

  buffer_allocator& buffers_;
  leg_starter start_leg_;
  std::deque<shared_journey> waiting_;
  std::vector<resource> spare_stops_;
  std::size_t pieces_under_way_ = 0;
  std::size_t legs_under_way_ = 0;  ///< Those of the pieces that are another relay's legs.
  bool is_starting_ = false;
};

}  // namespace ferry::detail
