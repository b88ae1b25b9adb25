#include "call/service.hpp"

#include "base/text.hpp"
#include "call/random_seeds.hpp"
#include "memory/service.hpp"

#include <algorithm>

namespace ferry::detail {
namespace {

call_target own_cpu(runtime_context& runtime) {
  auto& memory = runtime.get<memory_service>();
  return {runtime.messages, runtime.progress, runtime.ending,       runtime.trace,
          memory.poison,    runtime.jobs,     memory.buffers.cpu(), nullptr};
}

void keep_for_running_call(const progress_engine& progress, pinned_region pinned) {
  if (this_thread_context().running_fiber == nullptr) return;
  auto* const running = dynamic_cast<function_job*>(progress.own_jobs().running_job());
  if (running == nullptr) return;
  const auto is_same_block = [&pinned](const pinned_region& kept) {
    return kept.shared_block.record == pinned.shared_block.record && kept.device_block == pinned.device_block;
  };
  if (std::ranges::none_of(running->uploads, is_same_block)) running->uploads.push_back(std::move(pinned));
}

}  // namespace

call_service::call_service(runtime_context& runtime)
    : calls_out(runtime.messages, runtime.get<memory_service>().hazards, cpu_unit),
      calls_in(own_cpu(runtime)),
      messages_(runtime.messages),
      hazards_(runtime.get<memory_service>().hazards),
      deadlocks_(runtime.job.part) {
  register_messages(runtime.services);
  runtime.get<memory_service>().release_object = std::bind_front(&object_table::release, &objects);
  runtime.get<memory_service>().keep_for_running_call =
      std::bind_front(keep_for_running_call, std::cref(runtime.progress));
  if (runtime.job.part == role::target) seed_apart(runtime.peers.own_rank());
}

call_service::~call_service() {
  for (const std::atomic<outbox*>& each : device_outboxes_) delete each.load();
}

void call_service::register_messages(service_table& table) {
  table.on<call_header>([this](const arrival& message, const call_header& head) {
    if (head.unit == cpu_unit) return calls_in.on_call(message, head);
    device_at(head.unit).on_call(message, head);
  });
  table.on_oversized<call_header>([this](const arrival& start, std::size_t size, const std::exception_ptr& why) {
    reader in(start.bytes);
    const auto head = read_message<call_header>(in);
    inbox_of(head.unit).refuse(start.source, head, in, size, why);
  });
  const auto to_inbox = [this](int source, const auto& message) { inbox_of(message.unit).on_message(source, message); };
  table.on<introduce_callable>(to_inbox);
  table.on<set_environment>(to_inbox);
  table.on<open_gate>(to_inbox);
  table.on<cancel_call>(to_inbox);
  const auto to_outbox = [this](int source, const auto& message) {
    calls_to(message.unit).on_message(source, message);
  };
  table.on<returned_credit>(to_outbox);
  table.on<pause_strand>(to_outbox);
  table.on<missing_globals>([this](int source, const missing_globals& news) { missing_globals_[source] = news.names; });
}

outbox& call_service::calls_to_device(unit_number unit) {
  if (unit > last_unit) throw_corrupt("it names no device");
  std::atomic<outbox*>& place = device_outboxes_[unit - 1U];
  outbox* found = place;
  if (found != nullptr) return *found;
  auto made = std::make_unique<outbox>(messages_, hazards_, unit);
  return place.compare_exchange_strong(found, made.get()) ? *made.release() : *found;
}

std::vector<const outbox*> call_service::outboxes() const {
  std::vector<const outbox*> found{&calls_out};
  for (const outbox* each : device_outboxes_) {
    if (each != nullptr) found.push_back(each);
  }
  return found;
}

void call_service::describe_pending(std::vector<std::string>& lines) const {
  for (const outbox* each : outboxes()) each->describe_pending(lines);
}

std::string call_service::explain_loss(int rank) const {
  const auto found = missing_globals_.find(rank);
  if (found == missing_globals_.end() || found->second.empty()) return {};
  return concat(" in a call that uses ", found->second);
}

/// Lost posts are printed at once, since the program may be waiting for what they were to do.
bool call_service::report_lost_work(int rank) {
  const std::vector<const outbox*> all = outboxes();
  const auto has_lost_posts = [rank](const outbox* calls) { return calls->may_have_unfinished_posts(rank); };
  if (std::none_of(all.begin(), all.end(), has_lost_posts)) return false;
  const std::string death = describe_exception(messages_.peers.loss(rank));
  report(concat("posts from target ", messages_.peers.own_rank(), " may not have finished: ", death));
  hold_uncollected(mark_of_loss(rank, loss_extent::work), "an error that nobody collected, from a post: " + death);
  return true;
}

void call_service::on_loss(int rank) {
  for (const outbox* each : outboxes()) calls_to(each->unit()).on_loss(rank);
  for (inbox* each : inboxes) each->on_loss(rank);
}

void call_service::add_counts(work_counts& counts) const {
  counts.objects += objects.size();
  const std::vector<const outbox*> senders = outboxes();
  for (int rank = 0; rank < messages_.peers.size(); ++rank) {
    if (messages_.peers.loss(rank)) continue;
    for (const outbox* each : senders) counts.sent += each->calls_sent_to(rank);
    for (const inbox* each : inboxes) counts.received += each->calls_received_from(rank);
  }
}

constinit std::atomic<bool> has_pending_writes{false};

void wait_for_writes(on_failed_write then) {
  const runtime_guard lock(runtime_lock);
  const auto* const calls = service_if_running<call_service>();
  if (calls == nullptr) return;
  const std::exception_ptr failure = calls->await_writes(then);
  if (failure) rethrow_collected(failure);
}

}  // namespace ferry::detail
