// The engine's side of what arrives: messages, and news of deaths.
#include "base/text.hpp"
#include "gpu/device_server.hpp"
#include "runtime/progress_engine.hpp"
#include "runtime/errors/exceptions.hpp"
#include "call/preconditions.hpp"
#include "runtime/errors/uncollected.hpp"

namespace ferry::detail {

void engine::on_message(const arrival& message) {
  try {
    reader in(message.bytes);
    const auto head = read_value<header>(in);
    if (head.kind == message_kind::call && head.unit == cpu_unit) {
      calls_in.on_call(message, head);
    } else if (head.kind == message_kind::call) {
      devices.at(head.unit).on_call(message, head);
    } else if (head.kind == message_kind::result) {
      requests.on_result(message, head.request);
    } else {
      on_rare_message(message.source, head, in);
    }
  } catch (const error& failure) {
    on_garbage(message.source, failure.what());
  }
}

void engine::on_oversized(const arrival& start, std::size_t size, const std::exception_ptr& why) {
  reader in(start.bytes);
  const auto head = read_value<header>(in);
  if (head.kind == message_kind::call) {
    inbox_of(head.unit).refuse(start.source, head, in, size, why);
  } else if (head.kind == message_kind::task) {
    on_garbage(start.source, "there is no memory for a task's arguments or result");
  } else if (head.kind == message_kind::global) {
    on_garbage(start.source, "there is no memory for what a member of a team has sent");
  } else {
    requests.fail(start.source, head.request, why);
  }
}

void engine::on_rare_message(int source, const header& head, reader& in) {
  const bool is_order = head.kind >= message_kind::lost && head.kind <= message_kind::stop;
  if (is_order && source != process_table::host_rank) throw_corrupt("it gives an order that only the host may give");
  switch (head.kind) {
    case message_kind::introduce:
      return inbox_of(head.unit).on_introduce(source, head.callable, in);
    case message_kind::failure:
      return on_failure(source, head.request, read_exception(in));
    case message_kind::credit:
      return calls_to(head.unit).on_credit(source, read_value<std::uint64_t>(in));
    case message_kind::pause:
      return calls_to(head.unit).on_pause(source, head.strand);
    case message_kind::resume:
      return calls_to(head.unit).on_resume(source, head.strand);
    case message_kind::open_gate:
      return inbox_of(head.unit).on_open_gate(source, head.request);
    case message_kind::cancel:
      return inbox_of(head.unit).on_cancel(source, head.request, read_value<cancel_scope>(in));
    case message_kind::allocate:
      return buffers.on_allocate(source, head, read_value<allocation>(in));
    case message_kind::release:
      return on_release(read_value<resource>(in));
    case message_kind::read:
      return copies.on_read(source, head.request, in);
    case message_kind::write:
      return copies.on_write(source, head.request, in);
    case message_kind::copy:
      return copies.on_copy(source, head, in);
    case message_kind::suspect:
      return poison.on_suspect(read_value<resource>(in), head.flags != 0);
    case message_kind::check_poison:
      return poison.on_check(source, head.request, read_value<region>(in));
    case message_kind::set_poison:
      return poison.on_set(source, head, in);
    case message_kind::survey_devices:
      return directory.on_survey(source, head.request, read_value<device>(in));
    case message_kind::list_devices:
      return directory.on_list(source, head.request, read_value<device>(in));
    case message_kind::task:
      return tasks().on_message(source, head, in);
    case message_kind::global:
      return globals().on_message(source, head, in);
    case message_kind::environment:
      return inbox_of(head.unit).on_environment(source, head.request, in);
    case message_kind::doubts:
      return on_doubts(source, read_value<std::string>(in));
    case message_kind::uncollected:
      return merge_error_summary(read_value<error_summary>(in));
    case message_kind::lost:
      return new_losses_.push_back(read_value<loss>(in));
    case message_kind::count:
      return ending.on_count(head.request);
    case message_kind::clear:
      return objects.release_all(head.flags != 0);
    case message_kind::errors:
      return requests.answer(source, head.request, urgency::normal, take_error_summary());
    case message_kind::trace_clock:
      trace.start();
      return requests.answer(source, head.request, urgency::normal, trace_time());
    case message_kind::trace_log:
      return requests.answer(source, head.request, urgency::normal, trace.take());
    case message_kind::stop:
      return ending.on_stop();
    default:
      throw_corrupt("it is of no known kind");
  }
}

void engine::on_failure(int source, std::uint32_t number, const std::exception_ptr& error) {
  hazards.failed_writers.on_failure(number, error);
  requests.fail(source, number, error);
}

void engine::on_release(const resource& unused) {
  if ((unused.flags & resource::object) != 0) {
    objects.release(unused.slot);
  } else {
    poison.forget(unused);
    buffers.on_release(unused);
  }
}

void engine::on_garbage(int source, const char* what_is_wrong) {
  const std::string fate = concat("sent a message that cannot be read (", what_is_wrong, ")");
  if (processes().kill(source)) {
    new_losses_.push_back({source, fate + ", and was killed"});
    net.forget(source);
    return;
  }
  report(concat("process ", peers.own_rank(), " gives up: process ", source, " ", fate));
  processes().abort();
}

void engine::on_death(int peer) { new_losses_.push_back({peer, "has died"}); }

void engine::lose(const loss& lost) {
  new_losses_.push_back(lost);
  settle_losses();
}

/// Lost posts are printed at once, since the program may be waiting for what they were to do.
void engine::report_loss(int rank) {
  const std::string death = describe_exception(peers.loss(rank));
  bool has_lost_posts = false;
  for_each_outbox([&](const outbox& calls) { has_lost_posts |= calls.may_have_unfinished_posts(rank); });
  if (has_lost_posts) {
    report(concat("posts from target ", peers.own_rank(), " may not have finished: ", death));
    hold_uncollected(mark_of_loss(rank, loss_extent::work), "an error that nobody collected, from a post: " + death);
  } else if (peers.own_rank() == process_table::host_rank) {
    hold_uncollected(mark_of_loss(rank, loss_extent::process), "an error that nobody collected: " + death);
  }
}

void engine::settle_losses() {
  while (!new_losses_.empty()) {
    loss lost = std::move(new_losses_.front());
    new_losses_.erase(new_losses_.begin());
    if (lost.rank < 0 || lost.rank >= peers.size() || peers.loss(lost.rank)) continue;

    if (lost.rank == process_table::host_rank) processes().abort();  // Nobody is left to end the job.

    // What it sent before it died still counts. No ring holds more frames than this.
    for (std::size_t polls = 0; polls < ring::capacity / ring::slot && poll_or_give_up();) ++polls;

    lost.fate += doubts_about(lost.rank);
    processes().note_loss();
    peers.mark_lost(lost.rank, lost.fate);
    report_loss(lost.rank);
    free_cores_of(lost.rank);
    net.forget(lost.rank);
    requests.fail_all(lost.rank, [&](unit_number unit) { return peers.loss(peers.target_of(lost.rank, unit)); });
    for_each_outbox([&lost](outbox& calls) { calls.on_loss(lost.rank); });
    for_each_inbox([&lost](inbox& calls) { calls.on_loss(lost.rank); });
    for (upper_layer* layer : layers_) layer->on_loss(lost.rank);
    wake_waiters();
    if (peers.own_rank() != process_table::host_rank) continue;
    for (int rank = process_table::host_rank + 1; rank < peers.size(); ++rank) {
      send_message(net, rank, urgency::prompt, {.kind = message_kind::lost}, lost);
    }
  }
}

}  // namespace ferry::detail
