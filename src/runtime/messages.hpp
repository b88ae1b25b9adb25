// The runtime's own messages: answers, deaths, the end of the job, and tracing.
#pragma once

#include "runtime/errors/uncollected.hpp"
#include "runtime/membership.hpp"
#include "runtime/message_type.hpp"

#include <cstring>

namespace ferry::detail {

/// Answers a request. The value follows.
struct result_header {
  static constexpr message_type type{0};
  static constexpr std::size_t size = sizeof(std::uint64_t);

  static result_header read_at(const std::byte* place) noexcept {
    return {static_cast<request_number>(from_bytes<std::uint64_t>(place) >> 32U)};
  }
  void write_at(std::byte* place) const noexcept {
    const std::uint64_t bits = type.kind | std::uint64_t{request} << 32U;
    std::memcpy(place, &bits, sizeof bits);
  }

  request_number request = no_request;
};

/// Answers a request. An exception follows.
struct failure_header {
  static constexpr message_type type{1};
  request_number request = no_request;
};

struct process_lost {
  static constexpr message_type type{.kind = 2, .how = urgency::prompt, .only_from_host = true};
  loss lost;
};

/// To the host. The sender has forgotten them.
struct uncollected_errors {
  static constexpr message_type type{3};
  error_summary errors;
};

/// Asks for the `error_summary`, which the receiver then forgets.
struct collect_errors {
  static constexpr message_type type{.kind = 4, .only_from_host = true};
  request_number request = no_request;
};

/// Asks for `work_counts`, once the receiver is idle.
struct count_work {
  static constexpr message_type type{.kind = 5, .only_from_host = true};
  request_number request = no_request;
};

/// Destroys the remote objects that threads have made.
struct destroy_objects {
  static constexpr message_type type{.kind = 6, .only_from_host = true};
  bool also_those_made_by_calls = false;
};

struct stop_serving {
  static constexpr message_type type{.kind = 7, .only_from_host = true};
};

/// Starts the recording of a trace, and asks for the time.
struct read_trace_clock {
  static constexpr message_type type{.kind = 8, .only_from_host = true};
  request_number request = no_request;
};

/// Ends the recording, and asks for the `trace_log`.
struct collect_trace {
  static constexpr message_type type{.kind = 9, .only_from_host = true};
  request_number request = no_request;
};

}  // namespace ferry::detail
