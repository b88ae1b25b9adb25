// The messages of calls. Each names the `unit` whose inbox it is for, or from.
#pragma once

#include "device/unit.hpp"
#include "message/host_environment.hpp"
#include "message/identity.hpp"
#include "runtime/message_type.hpp"

#include <cstring>

namespace ferry::detail {

/// `use_count` of `buffer_use` follow, then the callable's state and the arguments. A post has no request, unless its
/// sender must hear when its buffers are free.
struct call_header {
  static constexpr message_type type{64};
  static constexpr std::size_t size = 2 * sizeof(std::uint64_t);

  static constexpr std::uint8_t wants_result = 1;
  static constexpr std::uint8_t gated = 2;              ///< The call must not start before its `open_gate`.
  static constexpr std::uint8_t has_preconditions = 4;  ///< They follow the call's arguments.
  static constexpr std::uint8_t writes_array = 8;       ///< A global one, so its sender must hear if it fails.

  [[nodiscard]] bool has(std::uint8_t flag) const noexcept { return (flags & flag) != 0; }

  // Through two registers, which compilers do not manage by themselves.
  static call_header read_at(const std::byte* place) noexcept {
    const auto first = from_bytes<std::uint64_t>(place);
    const auto second = from_bytes<std::uint64_t>(place + sizeof first);
    return {static_cast<std::uint8_t>(first >> 8U), static_cast<std::uint8_t>(first >> 16U),
            static_cast<unit_number>(first >> 24U), static_cast<request_number>(first >> 32U),
            static_cast<std::uint32_t>(second),     static_cast<std::uint32_t>(second >> 32U)};
  }
  void write_at(std::byte* place) const noexcept {
    const std::uint64_t first = type.kind | std::uint64_t{flags} << 8U | std::uint64_t{use_count} << 16U |
                                std::uint64_t{unit} << 24U | std::uint64_t{request} << 32U;
    const std::uint64_t second = callable | std::uint64_t{strand} << 32U;
    std::memcpy(place, &first, sizeof first);
    std::memcpy(place + sizeof first, &second, sizeof second);
  }

  std::uint8_t flags = 0;
  std::uint8_t use_count = 0;
  unit_number unit = cpu_unit;
  request_number request = no_request;
  std::uint32_t callable = 0;
  std::uint32_t strand = 0;
};

/// Gives a callable its number on this link.
struct introduce_callable {
  static constexpr message_type type{65};
  unit_number unit;
  std::uint32_t number;
  callable_identity identity;
};

/// That of the calls that follow.
struct set_environment {
  static constexpr message_type type{66};
  unit_number unit;
  std::uint32_t number;
  host_environment environment;
};

/// The copies that a call had to follow are done.
struct open_gate {
  static constexpr message_type type{67};
  unit_number unit;
  request_number call;
};

enum class cancel_scope : std::uint8_t { only_if_queued, also_if_running };

struct cancel_call {
  static constexpr message_type type{68, urgency::prompt};
  unit_number unit;
  request_number call;
  cancel_scope scope;
};

/// A sender may have this many bytes of calls to one receiver that have not started.
inline constexpr std::uint64_t credit_window = std::uint64_t{4} << 20U;
/// Credit is returned in amounts of at least this.
inline constexpr std::uint64_t credit_quantum = credit_window / 8;
/// A queued call takes more memory than its message.
constexpr std::uint64_t credit_cost(std::size_t message_size) { return message_size + 128; }

struct returned_credit {
  static constexpr message_type type{69};
  unit_number unit;
  std::uint64_t amount;  ///< The cost of the calls that have started.
};

/// A strand that has a window of calls blocked must hold back the rest, until it is told otherwise.
struct pause_strand {
  static constexpr message_type type{70};
  unit_number unit;
  std::uint32_t strand;
  bool is_paused;
};

/// To the host: the globals that the running call may lack. Such a call may well crash.
struct missing_globals {
  static constexpr message_type type{71};
  std::string names;
};

}  // namespace ferry::detail
