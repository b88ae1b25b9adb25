// The whole sending side of a small call. Keep it to leaf code: every store here shows in the call rate.
#include "runtime/progress_engine.hpp"
#include "runtime/sync/runtime_lock.hpp"

#include <ferry/detail/call/call_messages.hpp>

namespace ferry::detail {
namespace {

static_assert(sizeof(header) + max_short_payload == ring::max_short_frame);

/// The message between `begin` and `end`. Guarded by the runtime's lock.
struct {
  shm_link* link;
  std::size_t size;
} constinit open_message{};

shm_link* link_with_room(const engine& runtime, int peer) noexcept {
  if (has_pending_writes.load(std::memory_order_relaxed)) return nullptr;
  shm_link* link = runtime.net.direct_link(peer);
  return link != nullptr && link->out.knows_of_room(ring::max_short_frame) ? link : nullptr;
}

std::byte* begin(shm_link& link, const header& head, std::size_t payload_size) noexcept {
  open_message = {&link, sizeof head + payload_size};
  std::byte* const frame = link.out.room().data();
  write_header(frame, head);
  return frame + sizeof head;
}

}  // namespace

[[gnu::noinline]] std::byte* begin_short_call(target where, const handler& entry, code_pointer code, std::size_t size,
                                              request* reply) noexcept {
  engine* runtime = engine::if_running();
  const std::uint32_t strand = unswitched_thread_context().strand;
  if (runtime == nullptr || !runtime->peers.knows_cpu(where) || strand == 0 || !runtime_lock.try_lock()) return nullptr;
  const int peer = where.id();
  shm_link* link = link_with_room(*runtime, peer);
  std::uint32_t callable = 0;
  if (link == nullptr || !runtime->calls_out.may_leave_at_once(peer, {&entry, code}, callable)) [[unlikely]] {
    runtime_lock.unlock();
    return nullptr;
  }
  return begin(*link, runtime->calls_out.note_departure(peer, callable, sizeof(header) + size, reply, strand), size);
}

std::byte* begin_short_reply(incoming_call& call, std::size_t size) noexcept {
  call_job& job = *call.job_;
  if (job.device != nullptr || job.doubts != nullptr || !runtime_lock.try_lock()) return nullptr;
  shm_link* link = link_with_room(job.runtime, job.source);
  if (link == nullptr) [[unlikely]] {
    runtime_lock.unlock();
    return nullptr;
  }
  job.answered = true;
  return begin(*link, {.kind = message_kind::result, .request = job.head.request}, size);
}

void end_short_message() noexcept {
  open_message.link->commit(open_message.size, frame_kind::whole);
  runtime_lock.unlock();
}

}  // namespace ferry::detail
