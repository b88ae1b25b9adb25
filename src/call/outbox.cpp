#include "call/outbox.hpp"

#include "base/text.hpp"
#include "call/preconditions.hpp"
#include "runtime/errors/uncollected.hpp"
#include "runtime/sync/exit_gate.hpp"

#include <algorithm>

namespace ferry::detail {

/// Lies on the stack of its sender, who waits until it has left.
struct outbox::stored_call {
  outgoing_call& call;
  request* reply;
  std::uint32_t strand;
  std::vector<buffer_use> uses;
  hazard_tracker::entry while_held{};
  completion left{};
  bool has_preconditions = false;
};

namespace {

std::vector<buffer_use> uses_in(bytes_view array) {
  std::vector<buffer_use> uses(array.size() / sizeof(buffer_use));
  reader(array).get(uses.data(), array.size());
  return uses;
}

std::vector<buffer_use> as_holds(std::vector<buffer_use> uses) {
  for (buffer_use& use : uses) use.how = access::hold;
  return uses;
}

/// A call that is larger than the window goes when all before it have started, give or take unreturned credit.
bool has_credit(std::uint64_t in_flight, std::size_t message_size) {
  return in_flight + credit_cost(message_size) <= credit_window || in_flight < credit_quantum;
}

}  // namespace

outbox::outbox(messenger& messages, hazard_tracker& hazards, unit_number unit)
    : messages_(messages), hazards_(hazards), unit_(unit), links_(index(messages.peers.size())) {}

template <class Message>
void outbox::tell(int peer, const Message& message) {
  memory_writer bytes;
  write_message(bytes, message);
  transmit(peer, bytes, Message::type.how);
}

/// A device's calls must not wait until the CPU of its process has time for them.
void outbox::transmit(int peer, writer& message, urgency how) {
  if (unit_ == cpu_unit) {
    messages_.net().send(peer, message, how);
  } else if (peer == messages_.peers.own_rank()) {
    messages_.net().deliver(peer, message);
  } else {
    messages_.net().send(peer, message, urgency::prompt);
  }
}

outbox::link& outbox::link_to(int peer) {
  runtime_lock.assert_held();
  std::unique_ptr<link>& to = links_[index(peer)];
  if (to) return *to;
  to = std::make_unique<link>();
  to->is_open = has_fast_paths_;
  return *to;
}

void outbox::send_stored(outgoing_call& call, request* reply, std::uint32_t strand) {
  stored_call stored{call, reply, strand, uses_in(call.uses_.view())};
  {
    const runtime_guard lock(runtime_lock);
    stop_here_if_exiting();
    learn_identity(call.callable_);
    if (call.peer_ != process_table::host_rank &&
        (call.codes != nullptr || reaching_globals_.contains(call.callable_))) {
      const unlocked while_reading_globals(runtime_lock);
      stored.has_preconditions = append_call_preconditions(call, call.callable_);
    }
    for (const buffer_use& use : stored.uses) hazards_.check_live(use.where.buffer);
    link& to = link_to(call.peer_);
    if (to.is_open && !messages_.peers.loss(call.peer_) && has_credit(to.in_flight, call.size())) {
      depart(stored);
      return;
    }
    if (!stored.uses.empty())
      stored.while_held = hazards_.enter(hazard_tracker::activity::call, strand, as_holds(stored.uses));
    to.held.push_back(&stored);
    release_held(call.peer_);
  }
  if (!stored.left.is_done()) stored.left.wait();
  if (!stored.left.error) return;
  if (reply == nullptr) rethrow_collected(stored.left.error);
  reply->error = stored.left.error;
  reply->complete();
}

void outbox::learn_identity(const callable_ref& callable) {
  if (identities_.contains(callable)) return;
  callable_identity identity;
  bool reaches = false;
  {
    const unlocked while_asking_the_loader(runtime_lock);
    identity = describe(callable);
    reaches = reaches_globals(callable);
  }
  if (reaches) reaching_globals_.insert(callable);
  identities_.emplace(callable, std::move(identity));
}

void outbox::release_held(int peer) {
  link& to = link_to(peer);
  const std::exception_ptr loss = messages_.peers.loss(messages_.peers.target_of(peer, unit_));
  for (auto next = to.held.begin(); next != to.held.end();) {
    stored_call& stored = **next;
    if (loss) {
      stored.left.error = loss;
    } else if (std::find(to.paused_strands.begin(), to.paused_strands.end(), stored.strand) !=
               to.paused_strands.end()) {
      ++next;
      continue;
    } else if (has_credit(to.in_flight, stored.call.size())) {
      depart(stored);
    } else {
      break;
    }
    if (stored.while_held) hazards_.leave(std::exchange(stored.while_held, nullptr));
    next = to.held.erase(next);
    stored.left.complete_locked();
  }
  to.is_open = has_fast_paths_ && to.held.empty() && to.paused_strands.empty();
}

void outbox::depart(stored_call& stored) {
  outgoing_call& call = stored.call;
  messages_.requests().reserve();
  send_environment(call.peer_);
  call_header head =
      note_departure(call.peer_, number_for(call.peer_, call.callable_), call.size(), stored.reply, stored.strand);
  head.use_count = call.written_uses_;
  head.unit = unit_;
  if (stored.has_preconditions) head.flags |= call_header::has_preconditions;
  if (stored.reply != nullptr) stored.reply->unit = unit_;
  if (!stored.uses.empty()) track_buffers(stored, head);
  head.write_at(call.data());
  transmit(call.peer_, call, urgency::normal);
}

void outbox::track_buffers(stored_call& stored, call_header& head) {
  const int peer = stored.call.peer_;
  const auto what = stored.call.is_collective ? hazard_tracker::activity::collective : hazard_tracker::activity::call;
  const hazard_tracker::entry entered = hazards_.enter(what, stored.strand, std::move(stored.uses));
  if (stored.reply != nullptr) {
    when_done(*stored.reply, [this, entered, number = head.request] { on_answer(entered, number); });
  } else {  // A post is answered too, to tell when its buffers are free.
    head.request = messages_.requests().open(peer, [this, entered](const request& receipt) {
      if (receipt.error) report_uncollected("a post", receipt.error);
      on_answer(entered, receipt.number);
    });
  }
  if (!stored.call.is_collective && hazards_.failed_writers.watch(head.request, hazard_tracker::uses_of(entered))) {
    head.flags |= call_header::writes_array;
  }
  if (!hazard_tracker::is_blocked(entered)) return;
  head.flags |= call_header::gated;
  hazard_tracker::when_clear(entered, [this, peer, number = head.request] { tell(peer, open_gate{unit_, number}); });
}

void outbox::on_answer(const hazard_tracker::entry& entered, std::uint32_t number) {
  hazards_.failed_writers.forget(number);
  hazards_.leave(entered);
}

std::uint32_t outbox::number_for(int peer, const callable_ref& callable) {
  link& to = link_to(peer);
  const auto [found, is_new] = to.numbers.try_emplace(callable, static_cast<std::uint32_t>(to.numbers.size()));
  if (is_new) {
    tell(peer, introduce_callable{unit_, found->second, identities_.at(callable)});
  }
  if (peer == process_table::host_rank || !reaching_globals_.contains(callable)) {
    to.recent.at(recent_place(callable)) = {callable, found->second};
  }
  return found->second;
}

void outbox::send_environment(int peer) {
  const std::uint32_t number = current_environment();
  if (std::exchange(link_to(peer).environment, number) == number || peer == process_table::host_rank) return;
  tell(peer, set_environment{unit_, number, environment_numbered(number)});
}

void outbox::cancel(completion& reply, cancel_scope scope) {
  if (reply.is_done()) return;
  tell(reply.answered_by, cancel_call{unit_, static_cast<request&>(reply).number, scope});
}

bool outbox::confirm_posts(int peer) noexcept {
  link* to = links_[index(peer)].get();
  return to != nullptr && std::exchange(to->last_confirmed_post, to->last_post) != to->last_post;
}

bool outbox::may_have_unfinished_posts(int peer) const {
  const link* to = links_[index(peer)].get();
  if (to == nullptr || to->last_post == 0) return false;
  const shm_link* const near = unit_ == cpu_unit ? messages_.net().near_link(peer) : nullptr;
  if (near != nullptr) return near->out.shared().finished_posts != to->posts_sent;
  std::uint64_t unanswered = 0;
  messages_.requests().for_each_open([&](const request& pending, std::uint32_t callable) {
    if (pending.answered_by == peer && pending.unit == unit_ && callable != request_table::not_a_call) ++unanswered;
  });
  return unanswered >= to->calls_sent - to->last_post;
}

bool outbox::last_sent_a_post(int peer) const noexcept {
  const link* to = links_[index(peer)].get();
  return to != nullptr && to->last_post != 0 && to->last_post == to->calls_sent;
}

void outbox::close_fast_paths() noexcept {
  has_fast_paths_ = false;
  for (const std::unique_ptr<link>& to : links_) {
    if (to) to->is_open = false;
  }
}

void outbox::describe_pending(std::vector<std::string>& lines) const {
  for (const std::unique_ptr<link>& to : links_) {
    if (!to || to->held.empty()) continue;
    const outgoing_call& call = to->held.front()->call;
    lines.push_back(
        concat("for credit to send ", display_name(identities_.at(call.callable_)), " to target ", call.where_.id()));
  }
  messages_.requests().for_each_open([&](const request& pending, std::uint32_t callable) {
    if (pending.unit != unit_) return;
    const int peer = pending.answered_by;
    std::string what = "an answer";
    if (callable != request_table::not_a_call) {
      for (const auto& [known, number] : links_[index(peer)]->numbers) {
        if (number == callable) what = display_name(identities_.at(known));
      }
    }
    lines.push_back(concat("for ", what, " on target ", messages_.peers.target_of(peer, unit_).id()));
  });
}

void outbox::on_message(int source, const returned_credit& credit) {
  link& to = link_to(source);
  if (credit.amount > to.in_flight) throw_corrupt("it returns credit that was never taken");
  to.in_flight -= credit.amount;
  release_held(source);
}

void outbox::on_message(int source, const pause_strand& order) {
  std::vector<std::uint32_t>& paused = link_to(source).paused_strands;
  std::erase(paused, order.strand);
  if (order.is_paused) paused.push_back(order.strand);
  release_held(source);
}

void outbox::on_loss(int peer) {
  if (links_[index(peer)]) release_held(peer);
}

bool outbox::has_sent_many(int peer) noexcept {
  constexpr std::uint64_t many = 1024;
  link& to = *links_[index(peer)];
  if (to.calls_sent - to.calls_when_last_many < many) return false;
  to.calls_when_last_many = to.calls_sent;
  return true;
}

std::uint64_t outbox::calls_sent_to(int peer) const noexcept {
  return links_[index(peer)] ? links_[index(peer)]->calls_sent : 0;
}

}  // namespace ferry::detail
