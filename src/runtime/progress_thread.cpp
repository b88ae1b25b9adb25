#include "runtime/progress_thread.hpp"

#include "base/background_thread.hpp"
#include "base/text.hpp"
#include "runtime/progress_engine.hpp"
#include "runtime/sync/runtime_lock.hpp"
#include "runtime/errors/uncollected.hpp"

#include <algorithm>

namespace ferry::detail {
namespace {

/// Also bounds how long a call that was kept back for packing can stay behind.
constexpr duration short_nap = 100us;
constexpr duration longest_nap_alone = 4ms;
constexpr duration longest_nap_beside_waiter = 10ms;

}  // namespace

void progress_thread::start() {
  thread_ = start_background_thread("ferry-progress", [this] { run(); });
}

void progress_thread::stop() {
  if (!thread_.joinable()) return;
  {
    const runtime_guard lock(runtime_lock);
    stopping_ = true;
  }
  bell_.ring();
  thread_.join();
}

void progress_thread::run() {
  next_supervision_ = now() + engine_.processes().interval();
  duration nap{};
  for (bool was_rung = true;;) {
    if (now() >= next_supervision_) supervise();
    const doorbell::ticket ticket = bell_.arm();
    if (was_rung) runtime_lock.lock();
    if (was_rung || runtime_lock.try_lock()) {
      const runtime_guard lock(runtime_lock, std::adopt_lock);
      if (stopping_) return;
      nap = progress();
    } else {
      nap = give_way(nap);
    }
    bell_.sleep(ticket, std::min<duration>(nap, next_supervision_ - now()));
    was_rung = bell_.has_rung_since(ticket);
  }
}

/// Whoever is in ferry does what is due. Waiting for the lock would take a core from a target, and so does waking.
duration progress_thread::give_way(duration last_nap) {
  const duration nap = std::clamp<duration>(last_nap, 20us, 1ms);
  if (engine_.net.is_hurried()) return nap;
  engine_.net.set_progress_attentive(false);
  return std::min(4 * nap, longest_nap_alone);
}

duration progress_thread::progress() {
  network& net = engine_.net;
  const bool runs_job = engine_.jobs.running_job() != nullptr;
  const bool has_idle_waiter = engine_.waiting_threads() != 0 && !runs_job;
  const bool others_poll =
      std::exchange(polls_seen_, engine_.waiter_polls()) != engine_.waiter_polls() || has_idle_waiter;
  const bool waiter_moves_bulk = has_idle_waiter && net.needs() == attention::constant;
  const std::uint64_t unhurried_before = engine_.unhurried_arrivals;
  const bool worked = !waiter_moves_bulk && engine_.drain(engine::lock_use::shared);
  const bool was_needed = worked && !others_poll && engine_.unhurried_arrivals == unhurried_before;
  duration longest_nap_for_layers = duration::max();
  for (upper_layer* layer : engine_.started_layers()) {
    longest_nap_for_layers = std::min(longest_nap_for_layers, layer->progress());
  }
  net.flush();
  net.ask_for_room();

  const time_point present = now();
  if (net.take_hurry() || was_needed) {
    last_needed_ = present;
    polls_when_needed_ = polls_seen_;
  }
  const duration unneeded_for = present - last_needed_;
  const attention needed = net.needs();
  const bool has_work_pending = needed != attention::when_rung || net.has_backlog() || !engine_.copies.idle();

  const duration longest_nap = others_poll ? longest_nap_beside_waiter : longest_nap_alone;
  const bool was_relieved = polls_seen_ != polls_when_needed_;
  duration nap = std::clamp<duration>(was_relieved ? 2 * unneeded_for : unneeded_for / 8, short_nap, longest_nap);
  if (needed == attention::constant) nap = others_poll && !runs_job ? longest_nap_alone : 10us;
  if (was_needed) nap = 0ns;
  if (!has_work_pending && unneeded_for > 1ms) nap = duration::max();
  net.set_progress_attentive(nap <= short_nap);
  return std::min(nap, longest_nap_for_layers);
}

void progress_thread::supervise() {
  for (const loss& each : engine_.processes().find_losses()) {
    const runtime_guard lock(runtime_lock);
    engine_.lose(each);
  }
  engine_.buffers.cpu().sweep();
  if (has_dropped_errors() && engine_.part() != role::host) {
    const runtime_guard lock(runtime_lock);
    engine_.ending.forward_errors();
  }
  engine_.deadlocks.look(engine_);
  if (engine_.waits.is_on()) {
    std::unique_lock lock(runtime_lock);
    const std::string text = engine_.waits.make_report(engine_);
    lock.unlock();
    if (!text.empty()) report(text);
  }
  next_supervision_ = now() + engine_.processes().interval();
}

}  // namespace ferry::detail
