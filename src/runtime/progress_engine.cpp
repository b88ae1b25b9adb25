#include "runtime/progress_engine.hpp"

#include "base/text.hpp"
#include "device/cpu/core_share.hpp"
#include "message/host_environment.hpp"
#include "gpu/device_server.hpp"
#include "runtime/errors/uncollected.hpp"

#include <algorithm>

namespace ferry::detail {

engine::engine(membership job, const options& settings)
    : job_(std::move(job)),
      peers(job_.processes->cards(), job_.rank, job_.session, job_.part == role::peer || job_.routes.size() == 1),
      net(job_.routes, *job_.near, *this),
      requests(net),
      jobs(settings.stack_size, job_.near->arrival_bell(), queued_jobs),
      directory(peers, net, requests, settings.device_mapping, job_.mpi != nullptr),
      devices(*this, settings.stack_size),
      buffers(*job_.file, peers, net, requests, devices),
      hazards([this](const resource& unused) { buffers.release(unused); }),
      poison(peers, net, requests),
      copies(peers, net, requests, hazards, poison, buffers, devices, trace,
             job_.mpi_is_cuda_aware && directory.spreads_devices()),
      calls_out(peers, net, requests, hazards, cpu_unit),
      calls_in(*this, peers.size(), net, jobs, cpu_unit, nullptr),
      waits(std::chrono::ceil<duration>(std::chrono::duration<double>(settings.report_waits))),
      ending(*this),
      outside(*this),
      profile_path(settings.profile),
      arrivals_(job_.near->arrival_bell()),
      helper_(*this, job_.near->alert_bell()) {
  set_core_share(peers.info(peers.own_rank()).cores);
  const runtime_guard helper_waits_for_instance(runtime_lock);
  helper_.start();
  instance.store(this, std::memory_order_release);
}

engine::~engine() {
  shut_down();
  for (const std::atomic<outbox*>& each : device_outboxes_) delete each.load();
}

void engine::leave_job() {
  job_.far.reset();
  job_.processes.reset();
}

void engine::shut_down() {
  outside.stop();
  helper_.stop();
  for (upper_layer* layer : layers_) layer->stop();
  directory.stop();
  devices.stop();
  buffers.stop();
  {
    const runtime_guard lock(runtime_lock);
    instance.store(nullptr, std::memory_order_release);
    is_shut_down_ = true;
    layers_.clear();
    tasks_.reset();
    globals_.reset();
  }
  net.close();
  set_core_share(0);
}

scheduler& engine::own_jobs() noexcept {
  device_server* const server = device_server::current();
  return server != nullptr ? server->jobs : jobs;
}

outbox& engine::calls_to_device(unit_number unit) {
  if (unit > last_unit) throw_corrupt("it names no device");
  std::atomic<outbox*>& place = device_outboxes_[unit - 1U];
  outbox* found = place;
  if (found != nullptr) return *found;
  auto made = std::make_unique<outbox>(peers, net, requests, hazards, unit);
  return place.compare_exchange_strong(found, made.get()) ? *made.release() : *found;
}

inbox& engine::inbox_of(unit_number unit) { return unit == cpu_unit ? calls_in : devices.at(unit).calls(); }

void engine::for_each_outbox(const std::function<void(outbox&)>& visit) {
  visit(calls_out);
  for (outbox* each : device_outboxes_) {
    if (each != nullptr) visit(*each);
  }
}

void engine::for_each_inbox(const std::function<void(inbox&)>& visit) {
  visit(calls_in);
  devices.for_each([&visit](device_server& server) { visit(server.calls()); });
}

void engine::throw_no_runtime() {
  {
    const runtime_guard lock(runtime_lock);
    stop_here_if_exiting();
  }
  throw make_error("no runtime is alive. Start main with: ferry::runtime runtime(argc, argv);");
}

[[gnu::flatten, gnu::noinline]] void completion::wait_in_runtime() { engine::current().wait(*this, no_deadline); }

void engine::wait(completion& awaited, time_point deadline) {
  thread_context& thread = unswitched_thread_context();  // Not used after a suspension.
  if (thread.running_fiber != nullptr) {
    if (!awaited.is_done()) suspend(awaited, deadline, *thread.running_fiber);
    return;
  }
  const runtime_guard lock(runtime_lock);
  if (awaited.answered_by >= 0 && jobs.queued() == 0) {
    const auto& reply = static_cast<const request&>(awaited);
    if (reply.unit == cpu_unit || reply.answered_by != peers.own_rank()) [[likely]] {
      take_short_results(awaited, thread);
    } else if (deadline == no_deadline && !reply.is_done()) {
      devices.at(reply.unit).await_answer(reply, thread);
    }
  }
  if (!awaited.is_done() || jobs.queued() != 0) wait_slowly(awaited, deadline, thread);
}

/// The common wait, for a small result from this node, goes straight to the ring.
[[gnu::always_inline]] inline void engine::take_short_results(const completion& awaited, const thread_context& thread) {
  shm_link* from = net.direct_link(awaited.answered_by);
  if (from == nullptr) return;
  // With more replies to come, take those that are there while the lock is held.
  while (awaited.is_done() ? !requests.empty() : await_frame(*from, thread)) {
    if (requests.open_count() == 1) from->out.claim_next_slot();  // Another call is likely to follow.
    const bytes_view message = from->in.peek_short();
    if (!requests.try_short_result(from->rank, message)) break;
    from->pop_short(message);
  }
  wake_waiters();
}

[[gnu::noinline]] void engine::suspend(completion& awaited, time_point deadline, fiber& own_stack) {
  if (deadline != no_deadline) make_progress(awaited);  // A job that only ever times out would never poll.
  trace_slice* const slice = trace_slice::current();
  if (slice != nullptr) slice->pause();
  const std::uint32_t environment = adopted_environment.load(std::memory_order_relaxed);
  leave_stack(awaited, deadline, own_stack);
  if (environment != adopted_environment.load(std::memory_order_relaxed)) resume_environment(environment);
  if (slice != nullptr) slice->resume();
}

/// A wait cannot throw, since what it waits for may lie on its stack.
void engine::resume_environment(std::uint32_t number) const noexcept {
  try {
    adopt_environment(number, peers.own_rank());
  } catch (...) {
    report_uncollected("a call that has waited", std::current_exception());
  }
}

void engine::leave_stack(completion& awaited, time_point deadline, fiber& own_stack) {
  if (!waits.is_on()) return own_jobs().suspend(own_stack, awaited, deadline);
  const runtime_guard lock(runtime_lock);
  const wait_watch::scope noted(*this);
  const unlocked while_suspended(runtime_lock);
  own_jobs().suspend(own_stack, awaited, deadline);
}

[[gnu::noinline]] bool engine::await_frame_patiently(const shm_link& from) {
  constexpr int rounds = 16;
  constexpr int looks_per_round = 4;
  ++waiter_polls_;
  for (int round = 0; round < rounds && !runtime_lock.is_wanted() && !job_.near->has_news(); ++round) {
    for (int look = 0; look < looks_per_round; ++look) {
      cpu_relax();
      if (from.in.has_frame()) return true;
    }
  }
  return from.in.has_frame();
}

[[gnu::noinline]] void engine::wait_slowly(completion& awaited, time_point deadline, thread_context& thread) {
  const wait_watch::scope noted(*this);
  drive_until([&awaited] { return awaited.is_done(); }, deadline);
  if (jobs.queued() != 0) run_queued_jobs(thread);
}

void engine::poll_briefly_for(const completion& awaited) {
  const thread_context& thread = this_thread_context();
  for (backoff pace; !awaited.is_done() && jobs.queued() == 0 && pace.keep_spinning(thread);) {
    ++waiter_polls_;
    poll();
    runtime_lock.let_others_in();
  }
}

void engine::make_progress(const completion& awaited) {
  const runtime_guard lock(runtime_lock);
  flush();
  ++waiter_polls_;
  while (!awaited.is_done() && poll()) runtime_lock.let_others_in();
  run_queued_jobs(this_thread_context());
}

/// What a call posted back before it returned has run by the time its result is seen.
void engine::run_queued_jobs(thread_context& thread) {
  if (!may_run_jobs(thread)) return;
  for (std::size_t left = std::max<std::size_t>(jobs.queued(), 1); left != 0 && jobs.run_next(thread);) --left;
  net.flush();
}

/// Long polls show that this side moves the bytes itself, as over TCP. Otherwise the peer or the network does.
duration engine::rest::nap_during_bulk() noexcept {
  const time_point present = now();
  if (present - woke_at > 100us) moves_bytes_until = present + 2ms;
  return present < moves_bytes_until ? 10us : 400us;
}

void engine::slow_down(rest& state, thread_context& thread, time_point deadline) {
  // A process that is killed while ringing can leave a sleeper unwoken.
  constexpr duration longest_sleep = 500ms;
  const attention needed = net.needs();
  const bool must_keep_polling = needed == attention::constant && !thread.expects_long_wait;
  if (must_keep_polling || !state.pace.time_to_sleep(thread, globals_ && globals_->awaits_a_member())) {
    const unlocked while_yielding(runtime_lock);
    backoff::yield(thread);
    if (must_keep_polling) state.pace.reset();
  } else if (!state.ticket) {
    state.ticket = arrivals_.arm();  // The caller looks once more before it comes back to sleep.
    net.ask_for_room();
    if (thread.serves_calls) lend_cores();
  } else {
    const duration shortest_nap = thread.expects_long_wait ? 300us : 10us;
    duration nap = longest_sleep;
    if (needed != attention::when_rung) nap = std::clamp<duration>(state.pace.idle_for() / 8, shortest_nap, 4ms);
    if (needed == attention::constant) nap = state.nap_during_bulk();
    const unlocked while_asleep(runtime_lock);
    arrivals_.sleep(*std::exchange(state.ticket, std::nullopt), std::min<duration>(nap, deadline - now()));
    state.woke_at = now();
  }
}

/// A transport that fails leaves requests that nobody will answer.
bool engine::poll_or_give_up() noexcept {
  try {
    if (!copies.sends_cuda_memory()) return net.poll();
    const current_device_scope for_mpi(devices.open_cuda_device());
    return net.poll();
  } catch (...) {
    report(concat("process ", peers.own_rank(), " gives up: ", describe_exception(std::current_exception())));
    processes().abort();
    return false;
  }
}

bool engine::drain(lock_use lock) {
  constexpr int max_polls = 4096;
  int polls = 0;
  for (; polls < max_polls && poll(); ++polls) {
    if (lock == lock_use::shared) runtime_lock.let_others_in();
  }
  return polls != 0;
}

void engine::look_for_news() {
  constexpr int max_polls = 256;
  ++waiter_polls_;
  for (int polls = 0; polls < max_polls && net.needs() != attention::constant && poll();) ++polls;
}

bool engine::idle() const noexcept {
  return jobs.idle() && calls_in.idle() && requests.empty() && copies.idle() && devices.idle() &&
         std::all_of(layers_.begin(), layers_.end(), [](const upper_layer* layer) { return layer->idle(); });
}

}  // namespace ferry::detail
