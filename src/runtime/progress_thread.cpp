#include "runtime/progress_thread.hpp"

#include "base/background_thread.hpp"

#include <algorithm>

namespace ferry::detail {
namespace {

/// Also bounds how long a call that was kept back for packing can stay behind.
constexpr duration short_nap = 100us;
constexpr duration longest_nap_alone = 4ms;
constexpr duration longest_nap_beside_waiter = 10ms;

}  // namespace

void progress_thread::start(duration interval, const std::function<void()>& supervise) {
  thread_ = start_background_thread("ferry-progress", [=, this] { run(interval, supervise); });
}

void progress_thread::stop() {
  if (!thread_.joinable()) return;
  {
    const runtime_guard lock(runtime_lock);
    stopping_ = true;
  }
  messages_.wake_progress_thread();
  thread_.join();
}

void progress_thread::run(duration interval, const std::function<void()>& supervise) {
  doorbell& bell = messages_.alert_bell;
  time_point next_supervision = now() + interval;
  duration nap{};
  for (bool was_rung = true;;) {
    if (now() >= next_supervision) {
      supervise();
      next_supervision = now() + interval;
    }
    const doorbell::ticket ticket = bell.arm();
    if (was_rung) runtime_lock.lock();
    if (was_rung || runtime_lock.try_lock()) {
      const runtime_guard lock(runtime_lock, std::adopt_lock);
      if (stopping_) return;
      nap = progress();
    } else {
      nap = back_off(nap);
    }
    bell.sleep(ticket, std::min<duration>(nap, next_supervision - now()));
    was_rung = bell.has_rung_since(ticket);
  }
}

/// Whoever is in ferry does what is due. Waiting for the lock would take a core from a target, and so does waking.
duration progress_thread::back_off(duration last_nap) {
  if (messages_.net_.is_progress_requested()) return nap_policy{20us, 1ms, 1}.after(last_nap);
  messages_.net_.set_polls_often(false);
  return nap_policy{80us, longest_nap_alone, 1}.after(4 * std::min<duration>(last_nap, 1ms));
}

duration progress_thread::progress() {
  network& net = messages_.net();
  const bool has_idle_waiter = engine_.has_idle_waiter();
  const bool others_poll =
      std::exchange(polls_seen_, engine_.waiter_polls()) != engine_.waiter_polls() || has_idle_waiter;
  const bool waiter_moves_bulk = has_idle_waiter && net.needs() == attention::constant;
  const std::uint64_t deferrable_before = messages_.deferrable_arrivals;
  const bool worked = !waiter_moves_bulk && engine_.drain(progress_engine::lock_use::shared);
  const bool was_needed = worked && !others_poll && messages_.deferrable_arrivals == deferrable_before;
  duration longest_nap_for_layers = duration::max();
  for (const auto& each : services_.all()) longest_nap_for_layers = std::min(longest_nap_for_layers, each->progress());
  net.flush();
  net.ask_for_room();

  const time_point present = now();
  if (net.take_progress_request() || was_needed) {
    last_needed_ = present;
    polls_when_needed_ = polls_seen_;
  }
  const duration unneeded_for = present - last_needed_;
  const attention needed = net.needs();
  const bool has_work_pending =
      needed != attention::when_rung || net.has_backlog() || services_.any(&service::needs_polling);

  const nap_policy naps{short_nap, others_poll ? longest_nap_beside_waiter : longest_nap_alone};
  const bool was_relieved = polls_seen_ != polls_when_needed_;
  duration nap = naps.after(was_relieved ? 16 * unneeded_for : unneeded_for);
  if (needed == attention::constant) nap = others_poll && !engine_.runs_job() ? longest_nap_alone : 10us;
  if (was_needed) nap = 0ns;
  if (!has_work_pending && unneeded_for > 1ms) nap = duration::max();
  net.set_polls_often(nap <= short_nap);
  return std::min(nap, longest_nap_for_layers);
}

}  // namespace ferry::detail
