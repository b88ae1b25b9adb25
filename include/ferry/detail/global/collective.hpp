// The operations of a team, built from messages between its members.
#pragma once

#include <ferry/detail/base/shared_handle.hpp>
#include <ferry/detail/message/values.hpp>

#include <bit>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

namespace ferry::detail {

class team_state;

enum class collective_kind : std::uint8_t {
  barrier,
  broadcast,
  allreduce,
  allgather,
  all_to_all,
  exchange_halo,
  redistribute,
  make_ghosts,
  update_ghosts,
};

/// Tells most mix-ups of types from each other, and is the same in every binary.
template <class T>
constexpr std::size_t fingerprint_of() noexcept {
  if (!std::is_arithmetic_v<T>) return 0;
  return sizeof(T) * 2 + (std::is_floating_point_v<T> ? 1 : 0);
}

/// A message to another member. It starts with room for the runtime's header.
class team_message final : public writer {
 public:
  static constexpr std::size_t header_size = 16;

  team_message() { extend(header_size); }
};

/// One member's share in one operation. Failures of other members are thrown from here.
class collective {
 public:
  /// The members must agree on the last two. It first completes this process's writes.
  collective(const shared_handle& team, collective_kind kind, std::size_t fingerprint = 0);

  [[nodiscard]] int rank() const noexcept { return rank_; }
  [[nodiscard]] int size() const noexcept { return size_; }

  /// How many operations of the team came before.
  [[nodiscard]] std::uint32_t sequence() const noexcept { return sequence_; }

  /// Never waits. The message can be sent again.
  void send(int to, team_message& message);

  /// What it reads lasts until the next `receive`.
  reader receive(int from);

  template <class T>
  void send_value(int to, const T& value) {
    team_message message;
    write_value(message, value);
    send(to, message);
  }

  template <class T>
  T receive_value(int from) {
    reader in = receive(from);
    T value = read_value<T>(in);
    in.expect_end();
    return value;
  }

  void barrier();

  /// Passes the root's message along a tree, and leaves it in every member's `message`.
  void broadcast(team_message& message, int root);

 private:
  friend class exchange;

  team_state& team_;
  int rank_;
  int size_;
  std::uint32_t sequence_ = 0;
  std::uint16_t signature_;
};

/// Recursive doubling. `fold(left, right)` sees the values in the order of the ranks, and in the same pairs in every
/// member, so that all get the same bits.
template <class T, class Fold>
T fold_over_team(collective& members, T value, Fold fold) {
  const int doublers = static_cast<int>(std::bit_floor(static_cast<unsigned>(members.size())));
  const int pairs = members.size() - doublers;  // The first ranks go in pairs, for which the odd one stands.
  const int rank = members.rank();
  const bool is_in_pair = rank < 2 * pairs;
  if (is_in_pair && rank % 2 == 0) {
    members.send_value(rank + 1, value);
    return members.receive_value<T>(rank + 1);
  }
  if (is_in_pair) value = fold(members.receive_value<T>(rank - 1), std::move(value));

  const int place = is_in_pair ? rank / 2 : rank - pairs;
  for (int distance = 1; distance < doublers; distance *= 2) {
    const int other_place = place ^ distance;
    const int partner = other_place < pairs ? 2 * other_place + 1 : other_place + pairs;
    members.send_value(partner, value);
    T theirs = members.receive_value<T>(partner);
    value = partner < rank ? fold(std::move(theirs), std::move(value)) : fold(std::move(value), std::move(theirs));
  }
  if (is_in_pair) members.send_value(rank - 1, value);
  return value;
}

[[noreturn]] void throw_wrong_share_count(std::size_t given, int members);
[[noreturn]] void throw_unequal_reduction(std::size_t one_size, std::size_t other_size);

template <class T>
std::vector<T> exchange_with_all(collective& members, std::vector<T> shares) {
  const int size = members.size();
  if (shares.size() != static_cast<std::size_t>(size)) throw_wrong_share_count(shares.size(), size);
  for (int distance = 1; distance < size; ++distance) {
    const int to = (members.rank() + distance) % size;
    members.send_value<T>(to, shares[static_cast<std::size_t>(to)]);
  }
  for (int distance = 1; distance < size; ++distance) {
    const int from = (members.rank() + size - distance) % size;
    shares[static_cast<std::size_t>(from)] = members.receive_value<T>(from);
  }
  return shares;
}

}  // namespace ferry::detail
