#include "offload/call_job.hpp"

#include "base/text.hpp"
#include "offload/engine.hpp"
#include "offload/runtime_lock.hpp"

namespace ferry::detail {

bool call_job::admit() noexcept { return owner_.admit(*this); }

void call_job::retire() noexcept { owner_.retire(*this); }

void call_job::run() noexcept {
  // A stream of small calls runs on in this job, which spares each the queue and the switch of stacks.
  constexpr int longest_run = 1024;
  execute();
  for (int calls = 1; calls < longest_run && take_next(); ++calls) execute();
}

inline void call_job::execute() noexcept {
  try {
    if (callable->resolved.entry == nullptr) [[unlikely]] {
      callable->resolved = resolve(callable->identity);
    }
    incoming_call call(*this, message.view(), callable->resolved.code, (head.flags & header::wants_result) != 0);
    call.arguments.take(sizeof(header) + head.use_count * sizeof(buffer_use));
    callable->resolved.entry->run(call);
    if (!answered && head.request != no_request) outgoing_reply(call).send();
  } catch (...) {
    fail(std::current_exception());
  }
}

inline bool call_job::take_next() noexcept {
  thread_context& thread = this_thread_context();
  if (!thread.serves_calls || head.use_count != 0) return false;
  const runtime_guard lock(runtime_lock);
  shm_link* from = runtime.net.direct_link(source);
  if (from == nullptr || !runtime.jobs.runs_alone() || !owner_.idle() || !runtime.await_frame(*from, thread)) return false;
  if (!owner_.try_load_short_call(*this, from->in.peek_short())) return false;
  from->pop_short();
  from->in.prefetch();
  thread.strand = strand;
  return true;
}

void call_job::fail(const std::exception_ptr& error) noexcept {
  const bool is_collected = (head.flags & header::wants_result) != 0 && !answered;
  if (!is_collected) {
    report(concat("an error that nobody collected, from a post of ", display_name(callable->identity), " to target ",
                  runtime.peers.own_rank(), ": ", describe_exception(error)));
  }
  if (head.request == no_request || answered) return;
  const runtime_guard lock(runtime_lock);
  runtime.requests.answer_with(source, head.request, is_collected ? error : nullptr);
}

std::span<std::byte> call_job::next_buffer(access how) {
  if (pins.size() == uses.size() || uses[pins.size()].how != how) throw_corrupt("a span parameter has no buffer");
  const region& where = uses[pins.size()].where;
  if (where.buffer.owner.id() != runtime.peers.own_rank()) throw_corrupt("it uses a buffer of another target");
  pins.push_back(runtime.buffers.pin(where));
  return pins.back().bytes;
}

}  // namespace ferry::detail
