#pragma once

#include "base/time.hpp"
#include "runtime/membership.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace ferry::detail {

/// What a process has sent, received and kept, for finding the end of the job.
struct work_counts {
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
  std::uint64_t objects = 0;
  bool operator==(const work_counts&) const = default;
};

/// A layer's state in one process, and all that the runtime asks of it. Its constructor registers its messages.
/// These are called under the runtime's lock, except where noted.
class service {
 public:
  service() = default;
  service(const service&) = delete;
  service& operator=(const service&) = delete;
  virtual ~service() = default;

  /// On the progress thread: does what is due, and returns how long that thread may sleep at most. It may release
  /// the lock.
  virtual duration progress() { return duration::max(); }
  /// On the progress thread, a few times a second, without the lock.
  virtual void supervise() {}
  /// Before a thread waits, once `messenger::has_kept_back` has been set: sends what it has kept to be packed.
  virtual void flush() {}
  /// On a waiting thread, once `messenger::has_deferred_work` has been set: does what its handlers have left because
  /// it must release the lock. If no thread waits, that is left to `progress`.
  virtual void run_deferred() {}
  /// Whether it has work that only moves on while some thread polls.
  [[nodiscard]] virtual bool needs_polling() const noexcept { return false; }
  /// Whether it waits for a process that works in step with this one, so that sleeping would hold up both.
  [[nodiscard]] virtual bool waits_in_step() const noexcept { return false; }
  /// Adds a line for each thing that it waits for, to the report of a long wait.
  virtual void describe_pending(std::vector<std::string>& /*lines*/) const {}

  /// What it knows of how that process came to die, to be appended to its fate.
  [[nodiscard]] virtual std::string explain_loss(int /*rank*/) const { return {}; }
  /// The requests to that process are about to fail. Returns whether it has reported work that went with it.
  virtual bool report_lost_work(int /*rank*/) { return false; }
  /// They have failed.
  virtual void on_loss(int /*rank*/) {}

  /// The job does not end before this is true.
  [[nodiscard]] virtual bool idle() const noexcept { return true; }
  virtual void add_counts(work_counts& /*counts*/) const {}
  virtual void release_objects(bool /*also_those_made_by_calls*/) {}
  /// Once the job has ended, without the lock, upper layers first: joins its threads.
  virtual void stop() {}
  /// After that. It may never be destroyed, so this is when handles that outlive the runtime are told.
  virtual void on_runtime_end() {}
};

}  // namespace ferry::detail
