#pragma once

#include "message/identity.hpp"
#include "offload/ledger.hpp"
#include "offload/protocol.hpp"
#include "offload/request_table.hpp"
#include "offload/roster.hpp"

#include <ferry/detail/offload/call_messages.hpp>

#include <array>
#include <list>
#include <memory>
#include <unordered_map>
#include <vector>

namespace ferry::detail {

/// Sends this process's calls: numbers their callables, and holds them back when the receiver is behind.
/// Needs the runtime's lock, except where noted.
class outbox {
 public:
  outbox(const roster& peers, network& net, request_table& requests, ledger& buffers);

  /// Room in the transport for a call that can leave at once, or none.
  std::span<std::byte> reserve(outgoing_call& call) {
    link* to = links_[index(call.peer_)].get();
    if (to == nullptr || !to->is_open || to->in_flight + credit_cost(max_frame_size) > credit_window) return {};
    const numbered_callable& recent = to->recent[recent_place(call.callable_)];
    if (recent.callable != call.callable_) return {};
    call.callable_number_ = recent.number;
    return net_.reserve(call.peer_);
  }

  void send_in_place(outgoing_call& call, request* reply, std::uint32_t strand) {
    const std::uint32_t number = reply != nullptr ? requests_.open(*reply, call.peer_) : no_request;
    const std::uint8_t flags = reply != nullptr ? header::wants_result : 0;
    const header head{message_kind::call, flags, 0, number, call.callable_number_, strand};
    std::memcpy(call.data(), &head, sizeof head);
    net_.commit(call.peer_, call.size());
    count(*links_[index(call.peer_)], call.size());
  }

  /// Takes the lock itself, and may wait for credit.
  void send_stored(outgoing_call& call, request* reply, std::uint32_t strand);

  void on_credit(int source, std::uint64_t amount);
  void on_pause(int source, std::uint32_t strand);
  void on_resume(int source, std::uint32_t strand);
  void on_loss(int peer);

  [[nodiscard]] std::uint64_t calls_sent_to(int peer) const noexcept;

 private:
  static constexpr std::size_t recent_count = 32;

  struct numbered_callable {
    callable_ref callable;
    std::uint32_t number = 0;
  };

  struct callable_hash {
    std::size_t operator()(const callable_ref& callable) const noexcept {
      return reinterpret_cast<std::uintptr_t>(callable.entry) ^ reinterpret_cast<std::uintptr_t>(callable.code);
    }
  };

  struct stored_call;

  struct link {
    std::uint64_t in_flight = 0;  ///< Credit in use.
    std::uint64_t calls_sent = 0;
    bool is_open = true;  ///< Nothing is held or paused.
    std::array<numbered_callable, recent_count> recent;
    std::unordered_map<callable_ref, std::uint32_t, callable_hash> numbers;
    std::list<stored_call*> held;
    std::vector<std::uint32_t> paused_strands;
  };

  static std::size_t recent_place(const callable_ref& callable) noexcept {
    const std::size_t bits = callable_hash()(callable);
    return (bits >> 4U ^ bits >> 9U) % recent_count;
  }

  static void count(link& to, std::size_t message_size) noexcept {
    to.in_flight += credit_cost(message_size);
    ++to.calls_sent;
  }

  link& link_to(int peer);
  void learn_identity(const callable_ref& callable);
  std::uint32_t number_for(int peer, const callable_ref& callable);
  void release_held(int peer);
  void depart(stored_call& stored);
  void track_buffers(stored_call& stored, header& head);

  const roster& peers_;
  network& net_;
  request_table& requests_;
  ledger& ledger_;
  std::vector<std::unique_ptr<link>> links_;
  std::unordered_map<callable_ref, callable_identity, callable_hash> identities_;
};

}  // namespace ferry::detail
