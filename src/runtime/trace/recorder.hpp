#pragma once

#include "base/spin_lock.hpp"
#include "base/time.hpp"

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace ferry::detail {

struct trace_event {
  enum class sort : std::uint32_t {
    call,
    task,
    launch,  ///< The CPU's part of a call or a task on a device.
    transfer,
    dependency,
    blocking_transfer,  ///< One that a call or a task has stood still for.
    kernel,
    loop,  ///< One target's part in a run of a graph's loop.
  };

  [[nodiscard]] bool is_transfer() const noexcept { return kind == sort::transfer || kind == sort::blocking_transfer; }

  sort kind = sort::call;
  std::uint32_t name = 0;
  std::int64_t begin = 0;  ///< Nanoseconds, on the clock of the process.
  std::int64_t end = 0;
  std::int32_t from = 0;     ///< The caller, or a transfer's source.
  std::int32_t where = 0;    ///< The target that does it, or a transfer's destination.
  std::uint64_t task = 0;    ///< The one that it is, that it is for, or that has to wait. 0 for none.
  std::uint64_t amount = 0;  ///< A transfer's bytes, the task to be waited for, or where a loop's figures are.
};

/// What a `loop_run` has beyond its event. Times are in nanoseconds.
struct loop_figures {
  std::int64_t kernel = 0;
  std::int64_t waiting = 0;
  std::uint64_t bytes_received = 0;
  std::uint64_t bytes_used = 0;
  bool is_checked = false;
  bool is_scattered = false;
};

inline std::int64_t trace_time(time_point moment = now()) noexcept { return moment.time_since_epoch().count(); }

/// What a process has recorded.
struct trace_log {
  std::vector<std::string> names;
  std::vector<std::vector<trace_event>> chunks;
  std::vector<loop_figures> loops;
  std::uint64_t events_dropped = 0;
};

/// Keeps a process's events in memory until the job ends. Thread-safe.
class trace_recorder {
 public:
  /// About 100 MB. Perfetto does not open many more.
  static constexpr std::size_t max_events = 2'000'000;

  [[nodiscard]] bool is_on() const noexcept { return is_on_.load(std::memory_order_relaxed); }
  void start() noexcept { is_on_ = true; }

  [[nodiscard]] bool is_full();
  std::uint32_t number_for(std::string_view name);
  void add(const trace_event& event);
  void add(trace_event loop, const loop_figures& figures);

  /// Stops recording.
  trace_log take();

 private:
  static constexpr std::size_t chunk_size = 16'000;

  /// Under the lock. Returns whether there was room for it.
  bool append(const trace_event& event);

  std::atomic<bool> is_on_{false};
  spin_lock lock_;
  trace_log log_;
  std::size_t count_ = 0;
  std::unordered_map<std::string, std::uint32_t> numbers_;
};

/// Records the time for which a call or a task has its thread: one event for each stretch between its waits.
class trace_slice {
 public:
  trace_slice(trace_recorder& recorder, const trace_event& event) noexcept : recorder_(recorder), event_(event) {
    resume();
  }
  trace_slice(const trace_slice&) = delete;
  trace_slice& operator=(const trace_slice&) = delete;
  ~trace_slice() { pause(); }

  /// That of the job that is running on this thread, or null.
  static trace_slice* current() noexcept;

  void pause() noexcept;
  void resume() noexcept;

 private:
  trace_recorder& recorder_;
  trace_event event_;
};

/// Leaves a copy out of the slice of the job that makes it, even if the job's own thread moves the bytes.
class trace_pause {
 public:
  explicit trace_pause(const trace_recorder& recorder) noexcept
      : slice_(recorder.is_on() ? trace_slice::current() : nullptr) {
    if (slice_ != nullptr) slice_->pause();
  }
  trace_pause(const trace_pause&) = delete;
  trace_pause& operator=(const trace_pause&) = delete;
  ~trace_pause() {
    if (slice_ != nullptr) slice_->resume();
  }

  [[nodiscard]] bool holds_up_a_job() const noexcept { return slice_ != nullptr; }

 private:
  trace_slice* slice_;
};

/// A callable's name without what makes it hard to read: its parameters, and anonymous namespaces.
std::string short_name(std::string_view display_name);

}  // namespace ferry::detail
