// The messages between the runtimes of a job. Each starts with a `header`.
#pragma once

#include "device/unit.hpp"
#include "transport/network.hpp"

#include <ferry/detail/message/values.hpp>
#include <ferry/detail/memory/resource.hpp>

#include <cstdint>

namespace ferry::detail {

/// Raise it with any change to messages, codecs or shared memory. Processes that differ in it refuse to start.
inline constexpr std::uint32_t protocol_version = 5;

/// What follows the header is given beside each kind. A kind marked "asks" is answered by `result` or `failure`.
enum class message_kind : std::uint8_t {
  introduce,     ///< callable_identity: gives the callable its number on this link.
  call,          ///< buffer_use[use_count], the callable's state, the arguments. Asks, unless it is a post.
  result,        ///< The value.
  failure,       ///< An exception.
  credit,        ///< The cost of the calls that have started.
  pause,         ///< The header's strand has a window of calls blocked, and must hold back the rest.
  resume,        ///< That strand may go on.
  open_gate,     ///< The copies that the header's request had to follow are done.
  cancel,        ///< cancel_scope, for the header's request.
  allocate,      ///< allocation. Asks for a block_id.
  release,       ///< resource
  read,          ///< region. Asks for the bytes; if many, they follow in bulk.
  write,         ///< region, then the bytes if few, else the request to answer when ready for them in bulk. Asks.
  copy,          ///< Two regions, at least one of the receiver. Asks.
  suspect,       ///< resource. With any flag set, part of that buffer of the sender is poisoned; else none is any more.
  check_poison,  ///< region. Asks, and fails if part of it is poisoned.
  set_poison,    ///< region, and an exception if any flag is set; else it has been overwritten. Asks.
  survey_devices,  ///< A kind of device. Asks for a device_survey.
  list_devices,    ///< The same, to the host. Asks for a device_listing.
  task,            ///< For the task layer, whose protocol gives the rest.
  global,          ///< Likewise for global arrays and teams.
  environment,     ///< host_environment, numbered as the header's request: that of the calls that follow.
  doubts,          ///< To the host: the globals that the running call may lack, as text.
  uncollected,     ///< To the host: an error_summary, which the sender has forgotten.
  // Only the host sends the rest.
  lost,         ///< A rank, and what became of it.
  count,        ///< Asks for call_counts, once the receiver is idle.
  clear,        ///< Destroys the remote objects that threads made; with any flag set, all that are left.
  errors,       ///< Asks for the error_summary, which the receiver then forgets.
  trace_clock,  ///< Starts the recording of a trace, and asks for the time.
  trace_log,    ///< Ends it, and asks for the trace_log.
  stop,
};

enum class cancel_scope : std::uint8_t { only_if_queued, also_if_running };

inline constexpr std::uint32_t no_request = 0;

struct header {
  static constexpr std::uint8_t wants_result = 1;
  static constexpr std::uint8_t gated = 2;          ///< The call must not start before its `open_gate`.
  static constexpr std::uint8_t relay_leg = 4;      ///< The copy is a leg of the sender's relay.
  static constexpr std::uint8_t has_preconditions = 8;   ///< They follow the call's arguments.
  static constexpr std::uint8_t writes_array = 16;  ///< A global one, so its sender must hear if it fails.

  message_kind kind{};
  std::uint8_t flags = 0;
  std::uint8_t use_count = 0;
  unit_number unit = cpu_unit;  ///< The target that it is for, or whose inbox it is from.
  std::uint32_t request = no_request;
  std::uint32_t callable = 0;
  std::uint32_t strand = 0;
};

static_assert(bitwise<header> && bitwise<buffer_use>);

// The same as a `memcpy`, but through two registers, which compilers do not manage by themselves.

inline header read_header(const std::byte* place) noexcept {
  const auto first = from_bytes<std::uint64_t>(place);
  const auto second = from_bytes<std::uint64_t>(place + sizeof first);
  return {static_cast<message_kind>(first),         static_cast<std::uint8_t>(first >> 8U),
          static_cast<std::uint8_t>(first >> 16U),  static_cast<unit_number>(first >> 24U),
          static_cast<std::uint32_t>(first >> 32U), static_cast<std::uint32_t>(second),
          static_cast<std::uint32_t>(second >> 32U)};
}

inline void write_header(std::byte* place, const header& head) noexcept {
  const std::uint64_t first = static_cast<std::uint64_t>(head.kind) | std::uint64_t{head.flags} << 8U |
                              std::uint64_t{head.use_count} << 16U | std::uint64_t{head.unit} << 24U |
                              std::uint64_t{head.request} << 32U;
  const std::uint64_t second = head.callable | std::uint64_t{head.strand} << 32U;
  std::memcpy(place, &first, sizeof first);
  std::memcpy(place + sizeof first, &second, sizeof second);
}

/// A sender may have this many bytes of calls to one receiver that have not started.
inline constexpr std::uint64_t credit_window = std::uint64_t{4} << 20U;

/// Credit is returned in amounts of at least this.
inline constexpr std::uint64_t credit_quantum = credit_window / 8;

/// A queued call takes more memory than its message.
constexpr std::uint64_t credit_cost(std::size_t message_size) { return message_size + 128; }

template <class... Fields>
void send_message(network& net, int peer, urgency how, const header& head, const Fields&... fields) {
  memory_writer message;
  write_value(message, head);
  (write_value(message, fields), ...);
  net.send(peer, message, how);
}

}  // namespace ferry::detail
