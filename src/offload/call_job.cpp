#include "offload/call_job.hpp"

#include "base/text.hpp"
#include "offload/engine.hpp"
#include "offload/runtime_lock.hpp"

namespace ferry::detail {

bool call_job::admit() noexcept { return owner_.admit(*this); }

void call_job::retire() noexcept { owner_.retire(*this); }

void call_job::run() noexcept {
  std::exception_ptr error;
  try {
    if (callable->resolved.entry == nullptr) [[unlikely]] {
      callable->resolved = resolve(callable->identity);
    }
    incoming_call call(*this, message.view(), callable->resolved.code, (head.flags & header::wants_result) != 0);
    call.arguments.take(sizeof(header) + uses.size() * sizeof(buffer_use));
    callable->resolved.entry->run(call);
  } catch (...) {
    error = std::current_exception();
  }
  if (!answered) finish(error);
}

void call_job::finish(const std::exception_ptr& error) noexcept {
  const bool is_collected = (head.flags & header::wants_result) != 0;
  if (error && !is_collected) {
    report(concat("an error that nobody collected, from a post of ", display_name(callable->identity), " to target ",
                  runtime.peers.own_rank(), ": ", describe_exception(error)));
  }
  if (head.request == no_request) return;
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
