#include "call/deadlock_watch.hpp"

#include "base/text.hpp"
#include "gpu/device_server.hpp"
#include "runtime/progress_engine.hpp"

namespace ferry::detail {
namespace {

constexpr duration time_between_looks = 500ms;

/// Another thread may yet end a wait of no known kind, so that gets longer.
constexpr duration time_for_known_lock = 900ms;
constexpr duration time_for_other_wait = 10s;

struct running_target {
  target self;
  const scheduler* jobs;
  const inbox* calls;
  int thread;
};

/// Those where a job runs while something else waits that could hold a lock. Needs the runtime's lock.
std::vector<running_target> find_running_targets(engine& runtime) {
  std::vector<running_target> found;
  const auto consider = [&found](target self, const scheduler& jobs, const inbox& calls, bool runs_on_waiting_thread) {
    if (jobs.running_job() == nullptr || (jobs.suspended_jobs() == 0 && !runs_on_waiting_thread)) return;
    found.push_back({self, &jobs, &calls, jobs.running_thread()});
  };
  const target cpu = runtime.peers.target_of(runtime.peers.own_rank());
  consider(cpu, runtime.jobs, runtime.calls_in, runtime.part() == role::host);
  runtime.devices.for_each([&](device_server& server) { consider(server.self, server.jobs, server.calls(), false); });
  return found;
}

const char* describe_blockage(thread_blockage::kind what) {
  switch (what) {
    case thread_blockage::kind::own_mutex:
      return "is deadlocked on a mutex that its own thread holds";
    case thread_blockage::kind::initialisation:
      return "blocks on a function-local static that is still being initialised";
    default:
      return "has blocked outside ferry for 10 s, on a lock or on another thread";
  }
}

/// Empty if there is nothing to tell. Needs the runtime's lock.
std::string describe_deadlock(const running_target& where, thread_blockage::kind what, role part) {
  const job* const blocked = where.jobs->running_job();
  if (blocked == nullptr || (what == thread_blockage::kind::other && where.jobs->suspended_jobs() == 0)) return {};
  std::vector<std::string> waiters;
  for (const call_job* call : where.calls->started_calls()) {
    if (call != blocked) waiters.push_back(describe_job(call) + " waits in ferry");
  }
  if (waiters.size() < where.jobs->suspended_jobs()) waiters.push_back(describe_job(nullptr) + " waits in ferry");
  if (part == role::host && where.self.kind() == device::cpu) {
    waiters.push_back(concat("thread ", where.thread, " waits in ferry, and runs that call meanwhile"));
  }
  std::string text =
      concat("on target ", where.self.id(), ", ", describe_job(blocked), " ", describe_blockage(what), ":");
  append_lines(text, waiters);
  return text +
         "\n  They share one thread. Release locks before get, call or copy, and initialise no static with one of "
         "those.";
}

}  // namespace

void deadlock_watch::look(engine& runtime) {
  const time_point present = now();
  if (present < next_look_) return;
  next_look_ = present + time_between_looks;
  std::unique_lock lock(runtime_lock);
  const std::vector<running_target> running = find_running_targets(runtime);
  lock.unlock();

  const std::map<int, sighting> before = std::exchange(blocked_threads_, {});
  for (const running_target& each : running) {
    const std::optional<thread_blockage> blockage = find_blockage(each.thread);
    if (!blockage) continue;
    const auto earlier = before.find(each.thread);
    const bool is_same = earlier != before.end() && earlier->second.blockage == *blockage;
    sighting& seen = blocked_threads_[each.thread] = is_same ? earlier->second : sighting{*blockage, present};
    const duration limit = blockage->what == thread_blockage::kind::other ? time_for_other_wait : time_for_known_lock;
    if (present - seen.since < limit || std::exchange(seen.is_reported, true)) continue;
    lock.lock();
    const std::string text = describe_deadlock(each, blockage->what, runtime.part());
    lock.unlock();
    if (!text.empty()) report(text);
  }
}

}  // namespace ferry::detail
