#pragma once

#include "base/time.hpp"
#include "device/cpu/node_memory.hpp"

#include <ferry/detail/memory/resource.hpp>

#include <cstddef>
#include <deque>
#include <functional>
#include <optional>
#include <utility>

namespace ferry::detail {

/// Keeps the CPU buffers that were dropped last, of any target of this node, for the next of about their size. Such a
/// buffer then costs no message and no system call, only its zeroing. Needs the runtime's lock.
///
/// A spare's slices are stale, but its owner has not heard, so it still counts against the node's memory.
class spare_buffers {
 public:
  struct spare {
    resource name;
    retired_block block;
    time_point dropped_at;
  };

  static constexpr std::size_t largest = std::size_t{32} << 20U;

  /// `free_now` is called for each spare that it gives up.
  spare_buffers(node_memory& memory, std::function<void(const resource&)> free_now)
      : memory_(memory), free_now_(std::move(free_now)) {}

  /// Retires the buffer. Does nothing if it is gone already.
  void keep(const resource& dropped);

  /// The caller renews it, or frees it.
  std::optional<spare> take(target owner, std::size_t size);

  /// Gives up those that nobody has wanted for a while. Call it a few times a second.
  void trim();

 private:
  void give_up_oldest();

  node_memory& memory_;
  std::function<void(const resource&)> free_now_;
  std::deque<spare> spares_;  ///< Oldest first.
  std::size_t bytes_ = 0;
};

}  // namespace ferry::detail
