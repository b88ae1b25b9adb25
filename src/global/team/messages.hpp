// The messages of teams.
#pragma once

#include "runtime/message_type.hpp"

#include <ferry/detail/global/team_launch.hpp>

namespace ferry::detail {

/// Which operation of a team a message belongs to.
struct operation_tag {
  [[nodiscard]] constexpr collective_kind kind() const noexcept {
    return static_cast<collective_kind>(signature & 0xffU);
  }

  std::uint32_t sequence = 0;
  std::uint16_t signature = 0;  ///< A fingerprint of its arguments, then its kind.
};

/// It comes before the members' calls, and a creator's come in the order of their serials.
struct create_team {
  static constexpr message_type type{163};
  team_name team;
  std::vector<target> members;
};

/// The cause follows.
struct abort_team {
  static constexpr message_type type{164};
  team_name team;
};

/// Between members. The content follows.
struct team_message_header {
  static constexpr message_type type{165};
  static constexpr std::size_t size = team_message::header_size;

  static team_message_header read_at(const std::byte* place) noexcept {
    return {from_bytes<team_name>(place + 8),
            {from_bytes<std::uint32_t>(place + 4), from_bytes<std::uint16_t>(place + 2)}};
  }
  void write_at(std::byte* place) const noexcept {
    const std::uint64_t first = type.kind | std::uint64_t{tag.signature} << 16U | std::uint64_t{tag.sequence} << 32U;
    std::memcpy(place, &first, sizeof first);
    std::memcpy(place + sizeof first, &team, sizeof team);
  }

  team_name team;
  operation_tag tag;
};

/// The sender still awaits that message. One of the next two may follow.
struct query_sender {
  static constexpr message_type type{166};
  team_name team;
  operation_tag tag;
};

/// Its sender will send no such message, if it has not done so.
struct member_skipped {
  static constexpr message_type type{167};
  team_name team;
  operation_tag tag;
};

/// Its sender's function has returned.
struct member_left {
  static constexpr message_type type{168};
  team_name team;
};

}  // namespace ferry::detail
