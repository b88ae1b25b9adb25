#include "call/deadlock_watch.hpp"

#include "base/text.hpp"

namespace ferry::detail {
namespace {

constexpr duration time_between_looks = 500ms;

/// Another thread may yet end a wait of no known kind, so that gets longer.
constexpr duration time_for_known_lock = 900ms;
constexpr duration time_for_other_wait = 10s;

/// The inboxes, by thread, where a job runs while something else waits that could hold a lock.
std::map<int, const inbox*> find_suspects(const std::vector<inbox*>& inboxes, role part) {
  std::map<int, const inbox*> found;
  for (const inbox* calls : inboxes) {
    const scheduler& jobs = calls->served().jobs;
    const bool runs_on_waiting_thread = part == role::host && jobs.self.kind() == device::cpu;
    if (jobs.running_job() == nullptr || (jobs.suspended_jobs() == 0 && !runs_on_waiting_thread)) continue;
    found.emplace(jobs.running_thread(), calls);
  }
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
std::string describe_deadlock(const inbox& calls, int thread, thread_blockage::kind what, role part) {
  const scheduler& jobs = calls.served().jobs;
  const job* const blocked = jobs.running_job();
  if (blocked == nullptr || (what == thread_blockage::kind::other && jobs.suspended_jobs() == 0)) return {};
  std::vector<std::string> waiters;
  for (const call_job* call : calls.started_calls()) {
    if (call != blocked) waiters.push_back(call->describe() + " waits in ferry");
  }
  if (waiters.size() < jobs.suspended_jobs()) waiters.emplace_back("a task or a continuation waits in ferry");
  if (part == role::host && jobs.self.kind() == device::cpu) {
    waiters.push_back(concat("thread ", thread, " waits in ferry, and runs that call meanwhile"));
  }
  std::string text = concat("on target ", jobs.self.id(), ", ", blocked->describe(), " ", describe_blockage(what), ":");
  append_lines(text, waiters);
  return text +
         "\n  They share one thread. Release locks before get, call or copy, and initialise no static with one of "
         "those.";
}

}  // namespace

void deadlock_watch::look(const std::vector<inbox*>& inboxes) {
  const time_point present = now();
  if (present < next_look_) return;
  next_look_ = present + time_between_looks;
  std::unique_lock lock(runtime_lock);
  const std::map<int, const inbox*> suspects = find_suspects(inboxes, part_);
  lock.unlock();

  const std::map<int, observation> before = std::exchange(blocked_threads_, {});
  for (const auto& [thread, calls] : suspects) {
    const std::optional<thread_blockage> blockage = find_blockage(thread);
    if (!blockage) continue;
    const auto earlier = before.find(thread);
    const bool is_same = earlier != before.end() && earlier->second.blockage == *blockage;
    observation& seen = blocked_threads_[thread] = is_same ? earlier->second : observation{*blockage, present};
    const duration limit = blockage->what == thread_blockage::kind::other ? time_for_other_wait : time_for_known_lock;
    if (present - seen.since < limit || std::exchange(seen.is_reported, true)) continue;
    lock.lock();
    const std::string text = describe_deadlock(*calls, thread, blockage->what, part_);
    lock.unlock();
    if (!text.empty()) report(text);
  }
}

}  // namespace ferry::detail
