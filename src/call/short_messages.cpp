// The whole sending side of a small call. Keep it to leaf code: every store here shows in the call rate.
#include "call/service.hpp"

#include <ferry/detail/call/call_messages.hpp>

namespace ferry::detail {
namespace {

static_assert(call_header::size + max_short_payload == ring::max_short_frame);

/// The message between `begin` and `end`. Guarded by the runtime's lock.
struct {
  shm_link* link;
  std::size_t size;
} constinit open_message{};

shm_link* link_with_room(messenger& messages, int peer) noexcept {
  if (has_pending_writes.load(std::memory_order_relaxed)) return nullptr;
  shm_link* link = messages.net().direct_link(peer);
  return link != nullptr && link->out.knows_of_room(ring::max_short_frame) ? link : nullptr;
}

template <class Header>
std::byte* begin(shm_link& link, const Header& head, std::size_t payload_size) noexcept {
  open_message = {&link, Header::size + payload_size};
  std::byte* const frame = link.out.room().data();
  head.write_at(frame);
  return frame + Header::size;
}

}  // namespace

[[gnu::noinline]] std::byte* begin_short_call(target where, const handler& entry, code_pointer code, std::size_t size,
                                              request* reply) noexcept {
  runtime_context* runtime = runtime_context::if_running();
  const std::uint32_t strand = unswitched_thread_context().strand;
  if (runtime == nullptr || !runtime->peers.knows_cpu(where) || strand == 0 || !runtime_lock.try_lock()) return nullptr;
  const int peer = where.id();
  shm_link* link = link_with_room(runtime->messages, peer);
  outbox& calls = runtime->get<call_service>().calls_out;
  std::uint32_t callable = 0;
  if (link == nullptr || !calls.may_leave_at_once(peer, {&entry, code}, callable)) [[unlikely]] {
    runtime_lock.unlock();
    return nullptr;
  }
  return begin(*link, calls.note_departure(peer, callable, call_header::size + size, reply, strand), size);
}

std::byte* begin_short_reply(incoming_call& call, std::size_t size) noexcept {
  call_job& job = *call.job_;
  if (job.on.device != nullptr || job.open_check != nullptr || !runtime_lock.try_lock()) return nullptr;
  shm_link* link = link_with_room(job.on.messages, job.source);
  if (link == nullptr) [[unlikely]] {
    runtime_lock.unlock();
    return nullptr;
  }
  job.answered = true;
  return begin(*link, result_header{job.head.request}, size);
}

void end_short_message() noexcept {
  open_message.link->commit(open_message.size, frame_kind::whole);
  runtime_lock.unlock();
}

}  // namespace ferry::detail
