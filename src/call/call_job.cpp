#include "call/call_job.hpp"

#include "base/text.hpp"
#include "gpu/device_server.hpp"
#include "runtime/progress_engine.hpp"
#include "runtime/sync/runtime_lock.hpp"
#include "runtime/errors/uncollected.hpp"

#include <ferry/cancellation.hpp>

namespace ferry::detail {

namespace {

void send_empty_result(incoming_call& call) {
  if (begin_short_reply(call, 0) != nullptr) {
    end_short_message();
  } else {
    outgoing_reply(call).send();
  }
}

}  // namespace

void report_failed_post(const known_callable* callable, target where, const std::exception_ptr& error) {
  const std::string of_what = callable != nullptr ? " of " + display_name(callable->identity) : "";
  report_uncollected(concat("a post", of_what, " to target ", where.id()), error);
}

bool call_job::admit() noexcept { return owner_.admit(*this); }

void call_job::retire() noexcept { owner_.retire(*this); }

void call_job::run() noexcept {
  if (device != nullptr) return execute_on_device();
  // A stream of small calls runs on in this job, which spares each the queue and the switch of stacks.
  constexpr int longest_run = 1024;
  thread_context& thread = this_thread_context();
  int calls_left = thread.serves_calls ? longest_run : 1;  // On the host, the job may move to another thread.
  do {
    execute();
  } while (--calls_left != 0 && take_next(thread));
}

[[gnu::always_inline]] inline void call_job::invoke(const callable_ref& function, bytes_view arguments,
                                                    bool answers_at_once) {
  incoming_call call(this, arguments, sizeof(header) + head.use_count * sizeof(buffer_use), function.code,
                     (head.flags & header::wants_result) != 0);
  function.entry->run(call);
  if (answers_at_once && !answered && head.request != no_request) send_empty_result(call);
}

[[gnu::noinline]] void call_job::check_and_invoke(bool answers_at_once) {
  bytes_view arguments = message.view();
  preconditions_check check(runtime, as_trace_event().where, arguments, (head.flags & header::has_preconditions) != 0,
                       environment);
  if (check.has_doubts()) doubts = &check;
  check.run([&] { resolve_and_invoke(arguments, answers_at_once); });
  doubts = nullptr;
}

void call_job::resolve_and_invoke(bytes_view arguments, bool answers_at_once) {
  if (!runtime.trace.is_on()) {
    if (callable->resolved.entry == nullptr) callable->resolved = resolve(callable->identity);
    return invoke(callable->resolved, arguments, answers_at_once);
  }
  if (callable->traced.entry == nullptr) {
    callable->trace_name = runtime.trace.number_for(short_name(display_name(callable->identity)));
    callable->traced = resolve(callable->identity);
  }
  trace_event event = as_trace_event();
  if (device != nullptr) event.kind = trace_event::sort::launch;
  const trace_slice recorded(runtime.trace, event);
  invoke(callable->traced, arguments, answers_at_once);
}

trace_event call_job::as_trace_event() const noexcept {
  const int where = device != nullptr ? device->self.id() : runtime.peers.own_rank();
  return {.kind = trace_event::sort::call, .name = callable->trace_name, .from = source, .where = where};
}

[[gnu::always_inline]] inline void call_job::execute() noexcept {
  try {
    if (callable->resolved.entry == nullptr || (head.flags & header::has_preconditions) != 0 ||
        environment != adopted_environment.load(std::memory_order_relaxed)) [[unlikely]] {
      check_and_invoke(true);
    } else {
      invoke(callable->resolved, message.view(), true);
    }
    if ((head.flags & header::wants_result) == 0) count_finished_post(finished_posts);
  } catch (...) {
    doubts = nullptr;
    fail(std::current_exception());
  }
}

[[gnu::noinline]] void call_job::execute_on_device() noexcept {
  const time_point start = runtime.trace.is_on() ? now() : time_point();
  std::exception_ptr error;
  try {
    device->hardware.driver().make_current();
    check_and_invoke(false);
  } catch (...) {
    doubts = nullptr;
    error = std::current_exception();
  }
  device_server::work_callback record;
  if (start != time_point()) {
    record = [&trace = runtime.trace, event = as_trace_event()](const device_server::finished_work& work) mutable {
      event.begin = trace_time(work.begin);
      event.end = trace_time(work.end);
      trace.add(event);
    };
  }
  device->answer_when_done(*this, std::move(error), start, std::move(record));
}

/// Within a stream of calls it fetches ahead, and on catching up with one it lets the sender get ahead.
[[gnu::always_inline]] inline void call_job::keep_behind_sender(const shm_link& from) noexcept {
  constexpr unsigned shortest_stream = 2;
  if (from.in.has_frame()) {
    ++calls_found_waiting_;
    from.in.fetch_next_line();
  } else if (std::exchange(calls_found_waiting_, 0) >= shortest_stream) {
    from.in.fall_behind();
  }
}

[[gnu::always_inline]] inline bool call_job::take_next(thread_context& thread) noexcept {
  if (head.use_count != 0) return false;
  const runtime_guard lock(runtime_lock);
  shm_link* from = runtime.net.direct_link(source);
  if (from == nullptr || !is_plain || !runtime.jobs.runs_alone() || !owner_.idle()) return false;
  keep_behind_sender(*from);
  if (runtime.net.near().has_news_besides(*from) || !runtime.await_frame(*from, thread)) return false;
  from->out.claim_next_slot();  // For the reply.
  const bytes_view next = from->in.peek_short();
  if (!owner_.try_load_short_call(*this, next)) return false;
  from->pop_short(next);
  thread.strand = strand;
  return true;
}

void call_job::fail(const std::exception_ptr& error) noexcept {
  const runtime_guard lock(runtime_lock);
  if (std::exchange(answered, true)) return owner_.fail(source, {}, callable, error);
  owner_.fail(source, head, callable, runtime.poison.note_failure(uses, error));
}

std::span<std::byte> call_job::next_buffer(access how) {
  if (pins.size() == uses.size() || uses[pins.size()].how != how) throw_corrupt("a span parameter has no buffer");
  const region& where = uses[pins.size()].where;
  if (where.buffer.owner != this_target()) throw_corrupt("it uses a buffer of another target");
  local_device& memory = device != nullptr ? static_cast<local_device&>(device->hardware) : runtime.buffers.cpu();
  pins.push_back(buffer_allocator::pin(memory, where));
  return pins.back().bytes;
}

}  // namespace ferry::detail

bool ferry::cancellation_requested() noexcept {
  const detail::runtime_guard lock(detail::runtime_lock);
  detail::engine* runtime = detail::engine::if_running();
  if (runtime == nullptr) return false;
  if (runtime->part() != detail::role::target && detail::this_thread_context().running_fiber == nullptr) return false;
  const auto* call = dynamic_cast<const detail::function_job*>(runtime->own_jobs().running_job());
  return call != nullptr && call->is_asked_to_stop();
}
