#pragma once

#include "memory/transfer.hpp"
#include "runtime/messenger.hpp"

#include <deque>
#include <map>
#include <memory>

namespace ferry::detail {

/// Sends and receives the bytes that are too many for a message. On each stream, a receive must be posted for each
/// send, in the same order. Either fails only if the peer dies. Needs the runtime's lock.
///
/// MPI may copy a whole message within one call, during which no task of the process can start or end. So the bytes of
/// the paced stream go in parts. Where receiving a part takes that long, they are received one at a time.
class bulk_streams {
 public:
  using stream = bulk_channel::stream;

  static constexpr std::size_t least_part = std::size_t{256} << 10U;

  explicit bulk_streams(messenger& messages) : messages_(messages) {}

  void send(int peer, stream which, std::span<std::byte> bytes, transfer_callback done);

  /// `began` is set when its turn comes, if it has had to queue.
  void receive(int peer, stream which, std::span<std::byte> bytes, time_point& began, transfer_callback done);

 private:
  struct message;
  using shared_message = std::shared_ptr<message>;

  /// The paced messages from one process.
  struct inflow {
    std::deque<std::pair<shared_message, time_point*>> waiting;
    std::size_t parts_pending = 0;
    std::size_t window = 1;
  };

  void receive_paced(int peer);
  void finish_part(message& whole, bool succeeded) const;

  messenger& messages_;
  std::map<int, inflow> inflows_;
};

}  // namespace ferry::detail
