#include "runtime/termination.hpp"

#include "runtime/progress_engine.hpp"
#include "runtime/sync/runtime_lock.hpp"
#include "runtime/errors/uncollected.hpp"

#include <ferry/detail/call/future_states.hpp>

namespace ferry::detail {

termination::call_counts termination::own_counts() const {
  call_counts counts{.objects = engine_.objects.size()};
  for (int rank = 0; rank < engine_.peers.size(); ++rank) {
    if (engine_.peers.loss(rank)) continue;
    engine_.for_each_outbox([&](const outbox& calls) { counts.sent += calls.calls_sent_to(rank); });
    engine_.for_each_inbox([&](const inbox& calls) { counts.received += calls.calls_received_from(rank); });
  }
  return counts;
}

termination::call_counts termination::count_everywhere() {
  call_counts total;
  const auto add = [&total](const call_counts& part) {
    total.sent += part.sent;
    total.received += part.received;
    total.objects += part.objects;
  };
  const runtime_guard lock(runtime_lock);
  for (int rank = process_table::host_rank + 1; rank < engine_.peers.size(); ++rank) {
    if (engine_.peers.loss(rank)) continue;
    const std::uint32_t number = engine_.requests.open(rank, [&add](const request& reply) {
      call_counts part;
      if (!reply.error && reply.payload().size() == sizeof part)
        std::memcpy(&part, reply.payload().data(), sizeof part);
      add(part);
    });
    send_message(engine_.net, rank, urgency::normal, {.kind = message_kind::count, .request = number});
  }
  const wait_watch::scope noted(engine_);
  engine_.drive_until([this] { return engine_.idle(); });
  add(own_counts());
  return total;
}

termination::call_counts termination::await_quiet() {
  call_counts before;
  call_counts counts = count_everywhere();
  while (counts != before || counts.sent != counts.received) before = std::exchange(counts, count_everywhere());
  return counts;
}

void termination::tell_others(const header& order) {
  for (int rank = process_table::host_rank + 1; rank < engine_.peers.size(); ++rank) {
    send_message(engine_.net, rank, urgency::normal, order);
  }
}

void termination::await_end_of_work() {
  // An object that another owns must outlast its owner's destructor.
  for (bool all = false; await_quiet().objects != 0; all = true) {
    const runtime_guard lock(runtime_lock);
    engine_.objects.release_all(all);
    tell_others({.kind = message_kind::clear, .flags = static_cast<std::uint8_t>(all)});
  }
  gather_errors();
}

void termination::gather_errors() {
  const runtime_guard lock(runtime_lock);
  int awaited = 0;
  for (int rank = process_table::host_rank + 1; rank < engine_.peers.size(); ++rank) {
    if (engine_.peers.loss(rank)) continue;
    ++awaited;
    const std::uint32_t number = engine_.requests.open(rank, [&awaited](const request& reply) {
      --awaited;
      try {
        if (!reply.error) merge_error_summary(read_reply<error_summary>(reply));
      } catch (const error&) {
        report_uncollected("", std::current_exception());
      }
    });
    send_message(engine_.net, rank, urgency::normal, {.kind = message_kind::errors, .request = number});
  }
  engine_.drive_until([&awaited] { return awaited == 0; });
}

void termination::dismiss_all() {
  const runtime_guard lock(runtime_lock);
  const auto all_sent = [this] { return !engine_.net.has_backlog(); };
  engine_.drive_until(all_sent);
  engine_.processes().expect_ends();
  tell_others({.kind = message_kind::stop});
  engine_.drive_until(all_sent);
}

void termination::follow() {
  const runtime_guard lock(runtime_lock);
  engine_.drive_until([this] {
    if (unanswered_count_ != no_request && engine_.idle()) [[unlikely]] {
      engine_.requests.answer(process_table::host_rank, std::exchange(unanswered_count_, no_request), urgency::normal,
                              own_counts());
    }
    return stopped_;
  });
}

void termination::on_count(std::uint32_t number) noexcept {
  unanswered_count_ = number;
  engine_.wake_waiters();
}

void termination::forward_errors() {
  if (engine_.peers.own_rank() == process_table::host_rank || stopped_ || !has_dropped_errors()) return;
  send_message(engine_.net, process_table::host_rank, urgency::normal, {.kind = message_kind::uncollected},
               take_error_summary());
  engine_.net.flush();
}

void termination::on_stop() noexcept {
  stopped_ = true;
  engine_.wake_waiters();
}

}  // namespace ferry::detail
