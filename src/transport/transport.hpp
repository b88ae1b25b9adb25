// The interface that shared memory and MPI implement. No transport is thread-safe: callers hold one lock.
#pragma once

#include <ferry/detail/message/byte_buffer.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

namespace ferry::detail {

/// A transport carries frames of up to this size, in order between each pair of processes.
inline constexpr std::size_t max_frame_size = std::size_t{32} << 10U;

enum class frame_kind : std::uint8_t {
  whole,  ///< One message.
  piece,  ///< Part of a message that is larger than a frame.
};

class frame_sink {
 public:
  /// `frame` is valid during the call, which may send but must not poll.
  virtual void on_frame(int source, bytes_view frame, frame_kind kind) = 0;

  /// The bytes from `source` are not frames. Nothing more is read from it.
  virtual void on_corrupt_message(int source, const char* what_is_wrong) = 0;

  /// The transport has learnt that `peer` is dead.
  virtual void on_death(int peer) = 0;

 protected:
  ~frame_sink() = default;
};

/// How often a transport must be polled.
enum class attention : std::uint8_t {
  when_rung,  ///< Arrivals ring the process's doorbell.
  periodic,   ///< Nothing tells of arrivals.
  soon,       ///< Some frames have yet to leave.
  constant,   ///< Bulk bytes move only while it is polled.
};

/// Moves large blocks straight between the memories of two processes that share none.
class bulk_channel {
 public:
  /// Within one stream, sends match receives in the order posted.
  enum class stream : std::uint8_t { pushed, pulled, paced };

  /// Called from a poll, once the memory is no longer in use. It fails only if the peer has died.
  using callback = std::function<void(bool succeeded)>;

  virtual void send_bulk(int peer, stream which, bytes_view bytes, callback done) = 0;
  virtual void receive_bulk(int peer, stream which, std::span<std::byte> bytes, callback done) = 0;

 protected:
  ~bulk_channel() = default;
};

class transport {
 public:
  transport() = default;
  transport(const transport&) = delete;
  transport& operator=(const transport&) = delete;
  virtual ~transport() = default;

  /// Room to build one frame in: at least `size` bytes, or none for now. Follow it with `commit` or `abandon`.
  virtual std::span<std::byte> reserve(int peer, std::size_t size) = 0;

  /// Sends the frame. Returns false if it has not left yet, and needs a later `poll` or `flush`.
  virtual bool commit(int peer, std::size_t size, frame_kind kind) = 0;

  /// Gives up reserved room.
  virtual void abandon(int /*peer*/) noexcept {}

  /// Sends what was kept back to be packed with more. Call it before waiting.
  virtual void flush() {}

  /// Delivers some of what has arrived. Returns whether anything happened.
  virtual bool poll(frame_sink& sink) = 0;

  /// Has `peer` read its frames even if it is computing.
  virtual void alert(int /*peer*/) {}

  /// Has `peer` ring this process's doorbell when it makes room.
  virtual void ask_for_room(int /*peer*/) {}

  [[nodiscard]] virtual attention needs() const noexcept = 0;

  /// Null if the peers share memory, so that a copy is a `memcpy`.
  virtual bulk_channel* bulk() noexcept { return nullptr; }

  /// Every live process of the job calls this last.
  virtual void close() {}
};

}  // namespace ferry::detail
