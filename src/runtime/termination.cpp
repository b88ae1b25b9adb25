#include "runtime/termination.hpp"

#include <utility>

namespace ferry::detail {

termination::termination(membership& job, messenger& messages, progress_engine& progress, service_table& services)
    : job_(job), messages_(messages), progress_(progress), services_(services) {
  services.on<count_work>([this](int /*host*/, const count_work& asked) {
    unanswered_count_ = asked.request;
    messages_.wake_waiters();
  });
  services.on<destroy_objects>(
      [this](int /*host*/, const destroy_objects& order) { release_objects(order.also_those_made_by_calls); });
  services.on<collect_errors>(
      [this](int host, const collect_errors& asked) { messages_.answer(host, asked.request, take_error_summary()); });
  services.on<uncollected_errors>(
      [](int /*source*/, const uncollected_errors& news) { merge_error_summary(news.errors); });
  services.on<stop_serving>([this](int /*host*/, stop_serving /*order*/) {
    stopped_ = true;
    messages_.wake_waiters();
  });
}

work_counts termination::own_counts() const {
  work_counts counts;
  for (const auto& each : services_.all()) each->add_counts(counts);
  return counts;
}

work_counts termination::count_everywhere() {
  work_counts total;
  const auto add = [&total](const work_counts& part) {
    total.sent += part.sent;
    total.received += part.received;
    total.objects += part.objects;
  };
  const runtime_guard lock(runtime_lock);
  for (const int rank : messages_.peers.live_others()) {
    messages_.ask(rank, count_work{}, [&add](const request& reply) {
      const std::byte* const counts = reply.short_payload(sizeof(work_counts));
      if (counts != nullptr) add(from_bytes<work_counts>(counts));
    });
  }
  const auto noted = progress_.note_wait();
  progress_.drive_until([this] { return progress_.idle(); });
  add(own_counts());
  return total;
}

work_counts termination::await_end_of_calls() {
  work_counts before;
  work_counts counts = count_everywhere();
  while (counts != before || counts.sent != counts.received) before = std::exchange(counts, count_everywhere());
  return counts;
}

void termination::release_objects(bool also_those_made_by_calls) {
  for (const auto& each : services_.all()) each->release_objects(also_those_made_by_calls);
}

void termination::await_end_of_work() {
  // An object that another owns must outlast its owner's destructor.
  for (bool all = false; await_end_of_calls().objects != 0; all = true) {
    const runtime_guard lock(runtime_lock);
    release_objects(all);
    for (const int rank : messages_.peers.live_others()) messages_.send(rank, destroy_objects{all});
  }
  gather_errors();
}

void termination::gather_errors() {
  const runtime_guard lock(runtime_lock);
  int awaited = 0;
  for (const int rank : messages_.peers.live_others()) {
    ++awaited;
    messages_.ask(rank, collect_errors{}, [&awaited](const request& reply) {
      --awaited;
      try {
        if (!reply.error) merge_error_summary(read_reply<error_summary>(reply));
      } catch (const error&) {
        report_uncollected("", std::current_exception());
      }
    });
  }
  progress_.drive_until([&awaited] { return awaited == 0; });
}

void termination::stop_all() {
  const runtime_guard lock(runtime_lock);
  const auto all_sent = [this] { return !messages_.net().has_backlog(); };
  progress_.drive_until(all_sent);
  job_.processes->expect_ends();
  for (const int rank : messages_.peers.live_others()) messages_.send(rank, stop_serving{});
  progress_.drive_until(all_sent);
}

void termination::serve_until_stopped() {
  const runtime_guard lock(runtime_lock);
  progress_.drive_until([this] {
    if (unanswered_count_ != no_request && progress_.idle()) [[unlikely]] {
      messages_.answer(process_table::host_rank, std::exchange(unanswered_count_, no_request), own_counts());
    }
    return stopped_;
  });
}

void termination::forward_errors() {
  if (messages_.peers.is_host() || stopped_ || !has_dropped_errors()) return;
  messages_.send(process_table::host_rank, uncollected_errors{take_error_summary()});
  messages_.net().flush();
}

}  // namespace ferry::detail
