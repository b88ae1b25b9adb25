#include "task/loop_run/stream_member.hpp"

#include "gpu/device_server.hpp"

namespace ferry::detail {
namespace {

template <class Value>
Value read_whole(bytes_view bytes) {
  reader in(bytes);
  return read_value<Value>(in);
}

}  // namespace

stream_member::stream_member(member_table& table, owner_state& owner, const member_address& address)
    : channel(table.parts_, address, std::bind_front(&member_table::deliver, &table)),
      table_(table),
      parts_(table.parts_),
      context_{parts_, channel, {owner}} {
  context_.place.in_use = &uploads;
  strand = static_cast<std::uint32_t>(mix(index(address.owner), address.stream)) | strand_of_a_call;
}

void stream_member::follow(loop_order::sort order, bytes_view details) {
  switch (order) {
    case loop_order::sort::open:
      return open(details);
    case loop_order::sort::define:
      plans_[read_whole<std::uint64_t>(details)].sent.assign(details.subspan(sizeof(std::uint64_t)));
      return channel.wake();
    case loop_order::sort::forget:
      return forget(read_whole<std::uint64_t>(details));
    case loop_order::sort::command:
      return add_command(details);
    case loop_order::sort::verdict:
      return channel.add_verdict(read_whole<loop_verdict>(details));
    case loop_order::sort::abort:
      channel.abort();
      [[fallthrough]];
    case loop_order::sort::close:
      is_closed_ = true;
      return end_if_due();
    default:
      throw_corrupt("it gives a loop an order of no known kind");
  }
}

void stream_member::open(bytes_view details) {
  channel.open(read_whole<stream_opening>(details));
  const process_table& peers = parts_.messages.peers;
  member_place& place = context_.place;
  place.target_id = channel.self().target_id;
  if (!channel.self().computes) {
    thread_ = table_.take_thread();
  } else if (channel.self().kind != device::cpu) {
    place.unit = peers.unit_of(peers.target_with_id(place.target_id));
    device_ = &parts_.server_of(place.unit);
    place.device = &device_->hardware;
    turns_ = std::make_unique<device_turns>(*device_, static_cast<function_job&>(*this), context_, [this] {
      channel.report_progress();
      end_if_due();
    });
  }
  for (const byte_buffer& each : std::exchange(early_commands_, {})) add_command(each.view());
}

void stream_member::add_command(bytes_view details) {
  if (!channel.is_open()) {
    early_commands_.emplace_back(details);
    return;
  }
  if (is_closed_) return;
  for (const std::size_t child : channel.children()) {
    const member_address to{channel.address().owner, channel.address().stream, static_cast<std::uint32_t>(child)};
    table_.forward(to, channel.member(child), details);
  }

  reader in(details);
  received_command added{take_record<loop_command>(in), {}, {}};
  for (std::size_t i = 0; i < added.input_count; ++i) {
    const auto input = take_record<reduced_input>(in);
    added.inputs.push_back({input.number, byte_buffer({in.take(input.size), input.size})});
  }
  added.values.assign(details.last(in.remaining()));
  commands_.push_back(std::move(added));
  if (!is_active_) activate();
}

void stream_member::forget(std::uint64_t plan) {
  plans_.erase(plan);
  if (turns_) turns_->forget(plan);
}

void stream_member::activate() {
  is_active_ = true;
  if (!thread_) return (device_ != nullptr ? device_->jobs : parts_.cpu_jobs).enqueue(*this);
  thread_->submit([this] {
    this_thread_context().runs_no_cpu_calls = true;
    run();
    const runtime_guard lock(runtime_lock);
    retire();
    parts_.messages.wake_waiters();  // The job may be ending.
  });
}

/// A device goes back to its queue after each turn, since only there does it learn which operations are done.
void stream_member::run() noexcept {
  const runtime_guard lock(runtime_lock);
  clock_ = last_report_ = now();
  try {
    if (turns_) return run_on_device(*turns_);
    do {
      run_next();
    } while (!commands_.empty() && !is_closed_ && (thread_ || parts_.cpu_jobs.queued() == 0));
  } catch (const stream_aborted&) {  // NOLINT(bugprone-empty-catch): it ends when it retires.
  } catch (const error& flaw) {
    parts_.messages.on_corrupt_message(channel.address().owner, flaw.what());
    is_closed_ = true;
  }
}

void stream_member::retire() noexcept {
  is_active_ = false;
  if (device_ == nullptr) channel.report_progress();
  if (has_commands() && !is_closed_) return activate();
  end_if_due();
}

void stream_member::end_if_due() {
  if (!is_closed_ || !idle()) return;
  if (channel.is_aborted()) channel.report(loop_report::sort::stopped, 0, {});
  parts_.messages.net().flush();
  if (thread_) table_.spare_threads_.push_back(std::move(thread_));
  if (turns_) turns_->close();
  plans_.clear();
  table_.remove(channel.address());
}

void stream_member::stop() {
  if (thread_) thread_->stop();
}

part_runner& stream_member::runner_for(std::uint64_t plan) {
  auto found = plans_.find(plan);
  channel.await([&] { return found != plans_.end() || (found = plans_.find(plan)) != plans_.end(); });
  known_plan& known = found->second;
  if (known.runner) return *known.runner;

  member_plan read = [&known] {
    const unlocked while_reading(runtime_lock);
    return read_whole<member_plan>(std::exchange(known.sent, {}).view());
  }();
  local_function* function = nullptr;
  if (read.aim == member_plan::purpose::run && channel.self().computes) {
    const auto defined = context_.place.owner.functions.find(read.function);
    if (defined == context_.place.owner.functions.end()) throw_corrupt("a loop has no kernel");
    function = &defined->second;
  }
  known.runner = std::make_unique<part_runner>(std::move(read), function, context_);
  return *known.runner;
}

/// Each report may wake the owner, and cost a target its core.
void stream_member::report_if_due(duration next_takes) {
  constexpr duration longest_delay = 4ms;
  if (clock_ - last_report_ + next_takes < longest_delay) return;
  last_report_ = clock_;
  channel.report_progress();
}

void stream_member::run_next() {
  constexpr duration longest_without_poll = 50us;
  if (is_closed_) return;
  const received_command command = std::move(commands_.front());
  commands_.pop_front();
  part_runner& runner = runner_for(command.plan);
  report_if_due(command.has(loop_command::is_checked) ? duration::max() / 2 : runner.last_took);
  {
    const unlocked while_running(runtime_lock);
    runner.execute(command);
  }
  const time_point start = std::exchange(clock_, now());
  runner.last_took = clock_ - start;
  channel.note_done(command.number);
  if (!commands_.empty() && clock_ - last_poll_ < longest_without_poll) return;
  last_poll_ = clock_;
  parts_.progress.poll_arrivals();
}

void stream_member::run_on_device(device_turns& turns) {
  while (!is_closed_ && !commands_.empty() && !turns.is_full()) {
    part_runner& runner = runner_for(commands_.front().plan);
    const bool is_plain = turns.is_plain(runner, commands_.front());
    if (!is_plain && turns.has_plain()) break;
    received_command command = std::move(commands_.front());
    commands_.pop_front();
    if (!is_plain) return turns.run_alone(runner, command);
    turns.add_plain(runner, std::move(command));
  }
  if (!is_closed_) turns.run_plain();
}

}  // namespace ferry::detail
