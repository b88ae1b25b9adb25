// The messages of global arrays and teams. Each has the kind `global`, and one of these as its header's flags.
#pragma once

#include "runtime/messages.hpp"

#include <ferry/detail/global/atomics.hpp>
#include <ferry/detail/global/team_launch.hpp>

namespace ferry::detail {

enum class global_message : std::uint8_t {
  elements,  ///< `access_group`s, each followed by its accesses: an offset, then the operands. Asks for the results.
  read,      ///< A part's resource, and a pattern. Asks for the packed elements.
  write,     ///< The same, and the packed elements. Asks.
  errand,    ///< An `errand`, and its arguments. Asks.
  // The rest name a team in their header.
  found_team,  ///< The members. It comes before their calls, and a founder's come in the order of their serials.
  break_team,  ///< Why.
  letter,      ///< Between members. The header has the operation's sequence number and signature.
  overdue,     ///< With the header of a letter that the sender still awaits. One of the next two may follow.
  went_on,     ///< With that header too: its sender will send no such letter, if it has not done so.
  has_left,    ///< Its sender's function has returned.
};

/// Accesses of one sort to one part.
struct access_group {
  resource part;
  std::uint64_t element_size = 0;
  std::uint32_t count = 0;
  element_access how{};
};

static_assert(std::is_trivially_copyable_v<access_group>);

constexpr std::size_t operand_count(element_action action) noexcept {
  if (action == element_action::load) return 0;
  return action == element_action::compare_exchange ? 2 : 1;
}

constexpr header global_header(global_message kind, std::uint32_t request = no_request) noexcept {
  return {.kind = message_kind::global, .flags = static_cast<std::uint8_t>(kind), .request = request};
}

constexpr header team_header(global_message kind, team_name team) noexcept {
  header head = global_header(kind);
  head.callable = team.founder;
  head.strand = team.serial;
  return head;
}

constexpr team_name team_of(const header& head) noexcept { return {head.callable, head.strand}; }

/// Which operation of a team a letter belongs to.
struct letter_mark {
  static constexpr letter_mark of(const header& head) noexcept {
    return {head.request, static_cast<std::uint16_t>(head.use_count | head.unit << 8U)};
  }

  [[nodiscard]] constexpr header as_header(global_message message, team_name team) const noexcept {
    header head = team_header(message, team);
    head.request = sequence;
    head.use_count = static_cast<std::uint8_t>(signature);
    head.unit = static_cast<unit_number>(signature >> 8U);
    return head;
  }

  [[nodiscard]] constexpr collective_kind kind() const noexcept {
    return static_cast<collective_kind>(signature & 0xffU);
  }

  std::uint32_t sequence = 0;
  std::uint16_t signature = 0;  ///< A fingerprint of its arguments, then its kind.
};

static_assert(letter::header_size == sizeof(header));

}  // namespace ferry::detail
