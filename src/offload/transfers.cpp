#include "offload/transfers.hpp"

#include "base/text.hpp"
#include "offload/runtime_lock.hpp"
#include "offload/scheduler.hpp"

namespace ferry::detail {
namespace {

/// Up to this many bytes travel inside a message, or are copied under the lock.
constexpr std::size_t short_copy = std::size_t{24} << 10U;

/// Past this, waking the source's owner costs nothing in comparison, and the caller's core and caches are spared.
constexpr std::size_t longest_copy_for_others = std::size_t{4} << 20U;

}  // namespace

struct transfers::transfer {
  endpoint from;
  endpoint to;
  callback done;
  pinned_region source{};
  pinned_region destination{};
  ledger::entry order{};
  std::size_t steps_left = 1;
  std::exception_ptr error{};
  bool caller_waits = false;
  bool is_left_to_caller = false;  ///< `done` was called early, for the caller to do the `memmove`.

  [[nodiscard]] std::size_t size() const noexcept { return from.where.size; }
  void move_bytes() const noexcept {
    if (size() != 0) std::memmove(destination.bytes.data(), source.bytes.data(), size());
  }
};

transfers::transfers(const roster& peers, network& net, request_table& requests, ledger& order, buffer_service& buffers,
                     worker& chores)
    : peers_(peers), net_(net), requests_(requests), ledger_(order), buffers_(buffers), chores_(chores) {}

void transfers::copy(const endpoint& from, const endpoint& to) {
  completion finished;
  std::unique_lock lock(runtime_lock);
  std::vector<buffer_use> uses = checked_uses(from, to);
  const shared_transfer copy = make_transfer(from, to, [&finished](const std::exception_ptr& error) {
    finished.error = error;
    finished.complete_locked();
  });
  copy->caller_waits = true;
  start_in_order(copy, std::move(uses));
  // While a job waits, this thread may run another, and then only the helper moves the copy on.
  if (!finished.is_done() && this_thread_context().running_fiber != nullptr) net_.hurry();
  lock.unlock();

  finished.collect();
  if (!copy->is_left_to_caller) return;
  copy->move_bytes();
  lock.lock();
  finish_step(copy, nullptr);
}

completion* transfers::copy_async(const endpoint& from, const endpoint& to) {
  auto finished = std::make_unique<completion>();
  finished->follows_local_copy = finished->uses_local_memory = from.is_local || to.is_local;
  const runtime_guard lock(runtime_lock);
  std::vector<buffer_use> uses = checked_uses(from, to);
  const auto done = [state = finished.get()](const std::exception_ptr& error) {
    state->error = error;
    state->complete_locked();
  };
  start_in_order(make_transfer(from, to, done), std::move(uses));
  if (!finished->is_done()) net_.hurry();
  return finished.release();
}

transfers::shared_transfer transfers::make_transfer(const endpoint& from, const endpoint& to, callback done) {
  auto made = std::make_shared<transfer>(transfer{from, to, std::move(done)});
  ++active_;
  return made;
}

int transfers::rank_of(const endpoint& side) const {
  return side.is_local ? peers_.own_rank() : peers_.rank_of(side.where.buffer.owner);
}

std::vector<buffer_use> transfers::checked_uses(const endpoint& from, const endpoint& to) const {
  const bool same_isa = peers_.same_isa(rank_of(from), rank_of(to));
  if (!same_isa && ((from.where.buffer.flags | to.where.buffer.flags) & resource::isa_dependent) != 0) {
    throw make_error("a long double has another layout on target ", rank_of(from), " than on target ", rank_of(to),
                     ", and a copy moves bytes. Use double, or pass the values as arguments, which are converted");
  }
  std::vector<buffer_use> uses;
  if (!from.is_local) uses.push_back({from.where, access::read});
  if (!to.is_local) uses.push_back({to.where, access::write});
  for (const buffer_use& use : uses) ledger_.check_live(use.where.buffer);
  return uses;
}

void transfers::start_in_order(const shared_transfer& copy, std::vector<buffer_use> uses) {
  copy->order = ledger_.enter(ledger::activity::copy, current_strand(), std::move(uses));
  if (ledger::is_blocked(copy->order)) {
    ledger::when_clear(copy->order, [this, copy] { start(copy); });
  } else {
    start(copy);
  }
}

void transfers::start(const shared_transfer& copy) {
  try {
    choose_route(copy);
  } catch (...) {
    finish_step(copy, std::current_exception());
  }
}

void transfers::choose_route(const shared_transfer& copy) {
  const int from = rank_of(copy->from);
  const int to = rank_of(copy->to);
  peers_.check_alive(from);
  peers_.check_alive(to);
  const bool reaches_both = buffers_.can_reach(from) && buffers_.can_reach(to);
  const bool is_for_others = from != peers_.own_rank() && to != peers_.own_rank();

  if (is_for_others && (!reaches_both || copy->size() > longest_copy_for_others)) {
    delegate(copy);
  } else if (reaches_both) {
    move_here(copy);
  } else if (from == peers_.own_rank()) {
    push(copy);
  } else {
    pull(copy);
  }
}

pinned_region transfers::pin(const endpoint& side) {
  return side.is_local ? pinned_region{{}, {side.local, side.where.size}} : buffers_.pin(side.where);
}

void transfers::move_here(const shared_transfer& copy) {
  copy->source = pin(copy->from);
  copy->destination = pin(copy->to);
  if (copy->size() <= short_copy) {
    copy->move_bytes();
    finish_step(copy, nullptr);
  } else if (copy->caller_waits) {
    copy->is_left_to_caller = true;
    std::exchange(copy->done, nullptr)(nullptr);
  } else {
    chores_.submit([this, copy] {
      copy->move_bytes();
      const runtime_guard lock(runtime_lock);
      finish_step(copy, nullptr);
    });
  }
}

void transfers::delegate(const shared_transfer& copy) {
  const int peer = rank_of(copy->from);
  send_message(net_, peer, urgency::prompt, {.kind = message_kind::copy, .request = open_step(copy, peer)},
               copy->from.where, copy->to.where);
}

void transfers::on_copy(int source, std::uint32_t number, reader& in) {
  const endpoint from{false, nullptr, read_value<region>(in)};
  const endpoint to{false, nullptr, read_value<region>(in)};
  if (from.where.size != to.where.size || rank_of(from) != peers_.own_rank()) throw_corrupt("it asks for a wrong copy");
  start(make_transfer(from, to,
                      [=, this](const std::exception_ptr& error) { requests_.answer_with(source, number, error); }));
  net_.hurry();
}

void transfers::push(const shared_transfer& copy) {
  const int peer = rank_of(copy->to);
  copy->source = pin(copy->from);
  memory_writer message;
  write_value(message, header{.kind = message_kind::write, .request = open_step(copy, peer)});
  write_value(message, copy->to.where);
  if (copy->size() <= short_copy) {
    message.put(copy->source.bytes.data(), copy->size());
  } else {
    ++copy->steps_left;
    write_value(message, requests_.open(peer, [this, copy, peer](const request& ready) {
      if (ready.error) return finish_step(copy, ready.error);
      bulk_with(peer).send_bulk(peer, bulk_channel::stream::pushed, copy->source.bytes, bulk_step(copy, peer));
    }));
  }
  net_.send(peer, message, urgency::prompt);
}

void transfers::on_write(int source, std::uint32_t number, reader& in) {
  const endpoint to{false, nullptr, read_value<region>(in)};
  const bool is_short = to.where.size <= short_copy;
  const std::byte* const bytes = is_short ? in.take(to.where.size) : nullptr;
  const std::uint32_t ready = is_short ? no_request : read_value<std::uint32_t>(in);
  bulk_channel& channel = bulk_with(source);

  const shared_transfer copy = make_transfer(
      to, to, [=, this](const std::exception_ptr& error) { requests_.answer_with(source, number, error); });
  try {
    copy->destination = pin_own(to.where);
  } catch (...) {
    copy->error = std::current_exception();
  }
  if (!is_short) requests_.answer_with(source, ready, copy->error);
  if (!is_short && !copy->error) {
    channel.receive_bulk(source, bulk_channel::stream::pushed, copy->destination.bytes, bulk_step(copy, source));
    net_.hurry();
    return;
  }
  if (!copy->error && copy->size() != 0) std::memcpy(copy->destination.bytes.data(), bytes, copy->size());
  finish_step(copy, nullptr);
}

void transfers::pull(const shared_transfer& copy) {
  const int peer = rank_of(copy->from);
  copy->destination = pin(copy->to);
  const std::uint32_t number = requests_.open(peer, [this, copy, peer](const request& reply) {
    if (reply.error) return finish_step(copy, reply.error);
    if (copy->size() > short_copy) {
      bulk_with(peer).receive_bulk(peer, bulk_channel::stream::pulled, copy->destination.bytes, bulk_step(copy, peer));
      return;
    }
    try {
      reader(reply.payload()).get(copy->destination.bytes.data(), copy->size());
    } catch (...) {
      copy->error = std::current_exception();
    }
    finish_step(copy, nullptr);
  });
  send_message(net_, peer, urgency::prompt, {.kind = message_kind::read, .request = number}, copy->from.where);
}

void transfers::on_read(int source, std::uint32_t number, reader& in) {
  const endpoint from{false, nullptr, read_value<region>(in)};
  bulk_channel& channel = bulk_with(source);
  pinned_region pinned;
  try {
    pinned = pin_own(from.where);
  } catch (...) {
    requests_.answer_with(source, number, std::current_exception());
    return;
  }
  const bool is_short = from.where.size <= short_copy;
  memory_writer reply;
  write_value(reply, header{.kind = message_kind::result, .request = number});
  if (is_short) reply.put(pinned.bytes.data(), pinned.bytes.size());
  net_.send(source, reply);
  if (is_short) return;

  const shared_transfer copy = make_transfer(from, from, nullptr);
  copy->source = std::move(pinned);
  channel.send_bulk(source, bulk_channel::stream::pulled, copy->source.bytes, bulk_step(copy, source));
  net_.hurry();
}

pinned_region transfers::pin_own(const region& where) {
  if (where.buffer.owner.id() != peers_.own_rank()) throw_corrupt("it names a buffer of another target");
  return buffers_.pin(where);
}

bulk_channel& transfers::bulk_with(int peer) const {
  bulk_channel* channel = net_.bulk(peer);
  if (channel == nullptr) throw_corrupt("it asks for bytes that its sender can address");
  return *channel;
}

std::uint32_t transfers::open_step(const shared_transfer& copy, int peer) {
  return requests_.open(peer, [this, copy](const request& reply) { finish_step(copy, reply.error); });
}

bulk_channel::callback transfers::bulk_step(const shared_transfer& copy, int peer) {
  return [this, copy, peer](bool succeeded) {
    const auto lost = [&] {
      return target_lost(peers_.target_of(peer), concat("ferry: target ", peer, " died in a copy"));
    };
    finish_step(copy, succeeded ? nullptr : std::make_exception_ptr(lost()));
  };
}

void transfers::finish_step(const shared_transfer& copy, const std::exception_ptr& error) {
  if (!copy->error) copy->error = error;
  if (--copy->steps_left != 0) return;
  copy->source = {};
  copy->destination = {};
  --active_;
  if (copy->order) ledger_.leave(std::exchange(copy->order, nullptr));
  if (copy->done) std::exchange(copy->done, nullptr)(std::exchange(copy->error, nullptr));
}

}  // namespace ferry::detail
