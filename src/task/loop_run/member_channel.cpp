#include "task/loop_run/member_channel.hpp"

#include "runtime/errors/exceptions.hpp"

#include <algorithm>

namespace ferry::detail {

void member_channel::open(stream_opening opening) {
  if (is_open() || address_.member >= opening.members.size()) throw_corrupt("it opens a stream that cannot be");
  graph_ = opening.graph;
  members_ = std::move(opening.members);
  computing_ = static_cast<std::size_t>(std::ranges::count(members_, true, &loop_member::computes));
  for (std::size_t each = 0; each < computing_; ++each) {
    if (each >= tree_width && parent_of(each) == address_.member) children_.push_back(each);
    if (self().kind == device::cpu && members_[each].space == self().space) of_node_.push_back(each);
  }
  done_below_.resize(children_.size());
}

void member_channel::add_parcel(std::uint32_t from, received_parcel parcel) {
  parcels_[from].push_back(std::move(parcel));
  wake();
}

void member_channel::add_verdict(const loop_verdict& verdict) {
  ++verdicts_;
  knows_of_failures_ = true;
  for (std::set<std::uint64_t>* each : {&failed_, &skipped_}) each->erase(each->begin(), each->upper_bound(reported_));
  failed_.insert(verdict.failed.begin(), verdict.failed.end());
  skipped_.insert(verdict.skipped.begin(), verdict.skipped.end());
  for (const std::uint64_t each : verdict.failed) unanswered_.erase(each);
  report_progress();
  wake();
}

void member_channel::add_progress(std::uint32_t child, std::uint64_t done, bytes_view notes) {
  const std::size_t which = child - first_child_of(address_.member);
  if (which >= done_below_.size()) throw_corrupt("it reports to another member's parent");
  done_below_[which] = done;
  notes_.insert(notes_.end(), notes.begin(), notes.end());
  report_progress();
}

void member_channel::abort() noexcept {
  is_aborted_ = true;
  wake();
}

void member_channel::wake() noexcept {
  if (waiter_ != nullptr) std::exchange(waiter_, nullptr)->complete_locked();
}

void member_channel::confirm(std::uint64_t number, const std::exception_ptr& error) {
  --unconfirmed_;
  if (error) report_failure(loop_report::sort::failed, number, error);
  note_done(number);
  wake();
}

void member_channel::report_progress() {
  std::uint64_t done = unanswered_.empty() ? done_ : std::min(done_, *unanswered_.begin() - 1);
  for (const std::uint64_t each : done_below_) done = std::min(done, each);
  if (done <= reported_ || is_aborted_) return;
  reported_ = done;
  if (address_.member < tree_width || !self().computes) {
    report(loop_report::sort::progress, done, notes_);
  } else {
    const auto parent = static_cast<std::uint32_t>(parent_of(address_.member));
    memory_writer message;
    write_message(message, loop_progress{{address_.owner, address_.stream, parent}, address_.member, done});
    message.put(notes_.data(), notes_.size());
    parts_.messages.net().send(members_[parent].process, message, urgency_for(members_[parent]));
  }
  notes_ = {};
  parts_.messages.net().flush();
}

void member_channel::report(loop_report::sort kind, std::uint64_t number, bytes_view details) {
  const std::size_t size = sizeof(loop_report) + details.size();
  record_batch message;
  message.start(task_reports{});
  message.put(step_report{number, graph_, address_.member, 0, step_report::outcome::loops, 0, size},
              loop_report{kind, address_.stream});
  message.put_bytes(details.data(), details.size());
  message.send(parts_.messages.net(), address_.owner, urgency::normal);
}

void member_channel::report_failure(loop_report::sort kind, std::uint64_t number, const std::exception_ptr& error) {
  if (is_aborted_) return;
  knows_of_failures_ = true;
  unanswered_.insert(number);
  memory_writer details;
  write_exception(details, error);
  report(kind, number, details.view());
  parts_.messages.net().flush();
}

void member_channel::await_news() {
  if (is_aborted_) throw stream_aborted{};
  const time_point start = parts_.trace.is_on() ? now() : time_point();
  completion woken;
  waiter_ = &woken;
  parts_.messages.net().flush();
  if (is_open() && urgency_for(self()) == urgency::normal) parts_.progress.poll_briefly_for(woken);
  if (!woken.is_done()) {
    const unlocked while_waiting(runtime_lock);
    woken.wait();
  }
  if (start != time_point()) time_waited += now() - start;
}

void member_channel::await_settled() {
  await([this] { return unconfirmed_ == 0 && unanswered_.empty(); });
}

void member_channel::settle() {
  const runtime_guard lock(runtime_lock);
  await_settled();
}

bool member_channel::may_run(std::uint64_t number) {
  if (!knows_of_failures_) return true;
  const runtime_guard lock(runtime_lock);
  await([this] { return unanswered_.empty(); });
  return !skipped_.contains(number);
}

bool member_channel::has_failed(std::uint64_t number) {
  if (!knows_of_failures_) return false;
  const runtime_guard lock(runtime_lock);
  return failed_.contains(number);
}

void member_channel::fail(std::uint64_t number, const std::exception_ptr& error) {
  const runtime_guard lock(runtime_lock);
  report_failure(loop_report::sort::failed, number, error);
}

void member_channel::give_up(std::uint64_t number, const std::exception_ptr& error) {
  const runtime_guard lock(runtime_lock);
  report_failure(loop_report::sort::broken, number, error);
  while (true) await_news();
}

void member_channel::add_note(std::uint64_t number, loop_note::sort kind, bytes_view details) {
  const loop_note head{number, address_.member, kind, details.size()};
  const bytes_view head_bytes = std::as_bytes(std::span(&head, 1));
  const runtime_guard lock(runtime_lock);
  notes_.insert(notes_.end(), head_bytes.begin(), head_bytes.end());
  notes_.insert(notes_.end(), details.begin(), details.end());
}

void member_channel::write_header(writer& message, std::size_t peer) const {
  const member_address to{address_.owner, address_.stream, static_cast<std::uint32_t>(peer)};
  write_message(message, loop_parcel{to, address_.member, verdicts_});
}

void member_channel::start_parcel(writer& message, std::size_t peer) {
  const runtime_guard lock(runtime_lock);
  await_settled();
  write_header(message, peer);
}

void member_channel::send_locked(std::size_t peer, writer& message) {
  const loop_member& receiver = members_[peer];
  if (receiver.process != self().process) {
    return parts_.messages.net().send(receiver.process, message, urgency_for(receiver));
  }
  const member_address to{address_.owner, address_.stream, static_cast<std::uint32_t>(peer)};
  deliver_(to, address_.member, {message.take(), parcel_header_size, verdicts_});
}

void member_channel::send(std::size_t peer, writer& message) {
  const runtime_guard lock(runtime_lock);
  send_locked(peer, message);
  parts_.messages.net().flush();
}

void member_channel::hand_over(std::size_t peer, pinned_region on_device) {
  const runtime_guard lock(runtime_lock);
  const member_address to{address_.owner, address_.stream, static_cast<std::uint32_t>(peer)};
  deliver_(to, address_.member, {{}, 0, verdicts_, std::move(on_device)});
}

received_parcel member_channel::receive_locked(std::size_t peer) {
  std::deque<received_parcel>& from_peer = parcels_[peer];
  receives_from_afar_ = !parts_.messages.shares_memory_with(members_[peer].process);
  await([&] { return !from_peer.empty() && from_peer.front().verdicts <= verdicts_; });
  receives_from_afar_ = false;
  received_parcel next = std::move(from_peer.front());
  from_peer.pop_front();
  return next;
}

received_parcel member_channel::receive(std::size_t peer) {
  const runtime_guard lock(runtime_lock);
  return receive_locked(peer);
}

/// A dissemination barrier: in each round, a member hears from one that is twice as far away.
void member_channel::meet_node() {
  const std::size_t count = of_node_.size();
  if (count < 2) return;
  const std::size_t own = address_.member - of_node_.front();
  const runtime_guard lock(runtime_lock);
  await_settled();
  for (std::size_t distance = 1; distance < count; distance *= 2) {
    const std::size_t ahead = of_node_[(own + distance) % count];
    memory_writer message;
    write_header(message, ahead);
    send_locked(ahead, message);
    receive_locked(of_node_[(own + count - distance) % count]);
  }
}

/// The same rounds, in which each passes on as many shares as its receiver still lacks.
void member_channel::all_gather(std::vector<byte_buffer>& shares) {
  const runtime_guard lock(runtime_lock);
  await_settled();
  for (std::size_t distance = 1; distance < computing_; distance *= 2) {
    const std::size_t ahead = (address_.member + distance) % computing_;
    const std::size_t count = std::min(distance, computing_ - distance);
    memory_writer message;
    write_header(message, ahead);
    for (const byte_buffer& share : std::span(shares).first(count)) {
      write_value(message, share.size());
      message.put(share.data(), share.size());
    }
    send_locked(ahead, message);
    parts_.messages.net().flush();

    const received_parcel parcel = receive_locked((address_.member + computing_ - distance) % computing_);
    for (reader in(parcel.bytes()); in.remaining() != 0;) {
      const auto size = read_value<std::size_t>(in);
      shares.emplace_back(bytes_view(in.take(size), size));
    }
  }
}

}  // namespace ferry::detail
