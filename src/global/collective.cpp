#include <ferry/detail/global/collective.hpp>

#include "base/text.hpp"
#include "call/messages.hpp"
#include "global/team/team_state.hpp"
#include "runtime/context.hpp"

namespace ferry::detail {

collective::collective(const shared_handle& team, collective_kind kind, std::size_t fingerprint)
    : team_(team_state::of(team)),
      rank_(team_.rank),
      size_(static_cast<int>(team_.members.size())),
      signature_(static_cast<std::uint16_t>(fingerprint << 8U | static_cast<std::size_t>(kind))) {
  complete_writes();
  const runtime_guard lock(runtime_lock);
  sequence_ = team_.begin(signature_).sequence;
}

void collective::send(int to, team_message& message) {
  const runtime_guard lock(runtime_lock);
  team_.send(team_.members[index(to)].id(), {sequence_, signature_}, message);
}

reader collective::receive(int from) {
  completion arrived;
  const auto keep = [this, &arrived](bytes_view content, const std::exception_ptr& failure) {
    team_.received.assign(content);
    complete_with(arrived, failure);
  };
  expected_message awaited{team_.members[index(from)].id(), {sequence_, signature_}, keep};
  {
    const runtime_guard lock(runtime_lock);
    team_.expect(awaited);
    runtime_context::running().progress.poll_briefly_for(arrived);
  }
  arrived.collect();
  return reader(team_.received.view());
}

/// Dissemination: after each round, a member has heard of twice as many.
void collective::barrier() {
  team_message nothing;
  for (int distance = 1; distance < size_; distance *= 2) {
    send((rank_ + distance) % size_, nothing);
    receive((rank_ + size_ - distance) % size_);
  }
  team_.bytes_since_barrier = 0;
}

void collective::broadcast(team_message& message, int root) {
  if (root < 0 || root >= size_) {
    throw make_error("a team of ", size_, " has no member ", root, ". The arguments are broadcast(value, root)");
  }
  const int place = (rank_ + size_ - root) % size_;
  const int span = place != 0 ? place & -place : static_cast<int>(std::bit_ceil(index(size_)));
  if (place != 0) {
    reader in = receive((rank_ + size_ - span) % size_);
    const std::size_t size = in.remaining();
    message.put(in.take(size), size);
  }
  for (int distance = span / 2; distance != 0; distance /= 2) {
    if (place + distance < size_) send((rank_ + distance) % size_, message);
  }
  // A root that never waits could fill the others' memory. After this much, a broadcast ends with a barrier.
  constexpr std::size_t broadcast_window = std::size_t{4} << 20U;
  team_.bytes_since_barrier += credit_cost(message.size());
  if (team_.bytes_since_barrier > broadcast_window) barrier();
}

void throw_wrong_share_count(std::size_t given, int members) {
  throw make_error("all_to_all was given ", given, " values in a team of ", members, ". Pass one for each member");
}

void throw_unequal_reduction(std::size_t one_size, std::size_t other_size) {
  throw make_error("allreduce_each was given ", one_size, " values by one member and ", other_size,
                   " by another. Pass as many in each");
}

}  // namespace ferry::detail
