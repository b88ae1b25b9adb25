#include "memory/bulk_streams.hpp"

#include "base/text.hpp"

namespace ferry::detail {

struct bulk_streams::message {
  message(int process, stream which, std::span<std::byte> bytes, transfer_callback then)
      : peer(process),
        rest(bytes),
        part_size(which == stream::paced ? std::max(least_part, bytes.size() / 256) : bytes.size()),
        done(std::move(then)) {}

  std::span<std::byte> take_part() noexcept {
    const std::span<std::byte> part = rest.first(std::min(part_size, rest.size()));
    rest = rest.subspan(part.size());
    ++parts_pending;
    return part;
  }

  int peer;
  std::span<std::byte> rest;  ///< Not yet posted.
  std::size_t part_size;
  transfer_callback done;
  std::size_t parts_pending = 0;
  bool has_failed = false;
};

void bulk_streams::send(int peer, stream which, std::span<std::byte> bytes, transfer_callback done) {
  const auto whole = std::make_shared<message>(peer, which, bytes, std::move(done));
  const auto on_part = [this, whole](bool succeeded) { finish_part(*whole, succeeded); };
  while (!whole->rest.empty()) messages_.net().bulk(peer)->send_bulk(peer, which, whole->take_part(), on_part);
}

void bulk_streams::receive(int peer, stream which, std::span<std::byte> bytes, time_point& began,
                           transfer_callback done) {
  const auto whole = std::make_shared<message>(peer, which, bytes, std::move(done));
  if (which == stream::paced) {
    inflows_[peer].waiting.emplace_back(whole, &began);
    return receive_paced(peer);
  }
  const auto on_part = [this, whole](bool succeeded) { finish_part(*whole, succeeded); };
  messages_.net().bulk(peer)->receive_bulk(peer, which, whole->take_part(), on_part);
}

void bulk_streams::receive_paced(int peer) {
  constexpr std::size_t widest_window = 16;
  constexpr duration long_receive = 15us;
  inflow& from = inflows_[peer];
  while (from.parts_pending < from.window && !from.waiting.empty()) {
    const time_point start = now();
    const shared_message whole = from.waiting.front().first;
    if (time_point* const began = std::exchange(from.waiting.front().second, nullptr)) *began = start;
    const std::span<std::byte> part = whole->take_part();
    if (whole->rest.empty()) from.waiting.pop_front();
    ++from.parts_pending;
    messages_.net().bulk(peer)->receive_bulk(peer, stream::paced, part, [this, whole, &from](bool succeeded) {
      --from.parts_pending;
      finish_part(*whole, succeeded);
      receive_paced(whole->peer);
    });
    from.window = now() - start > long_receive ? 1 : std::min(from.window + 1, widest_window);
  }
}

void bulk_streams::finish_part(message& whole, bool succeeded) const {
  whole.has_failed |= !succeeded;
  if (--whole.parts_pending != 0 || !whole.rest.empty()) return;
  if (!whole.has_failed) return whole.done(nullptr);
  const process_table& peers = messages_.peers;
  whole.done(peers.make_loss(peers.target_of(whole.peer), concat("ferry: target ", whole.peer, " died in a copy")));
}

}  // namespace ferry::detail
