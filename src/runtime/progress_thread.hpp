#pragma once

#include "runtime/progress_engine.hpp"

#include <thread>

namespace ferry::detail {

/// Moves messages and copies while the process's own threads compute, and watches for deaths. It runs no user code,
/// and sleeps unless there is reason not to.
class progress_thread {
 public:
  progress_thread(messenger& messages, progress_engine& engine, const service_table& services)
      : messages_(messages), engine_(engine), services_(services) {}

  /// `supervise` is called every `interval`, without the lock.
  void start(duration interval, const std::function<void()>& supervise);
  void stop();

 private:
  void run(duration interval, const std::function<void()>& supervise);

  // These return how long to sleep.
  duration progress();
  duration back_off(duration last_nap);

  messenger& messages_;
  progress_engine& engine_;
  const service_table& services_;
  bool stopping_ = false;
  std::uint64_t polls_seen_ = 0;
  std::uint64_t polls_when_needed_ = 0;
  time_point last_needed_{};
  std::thread thread_;
};

}  // namespace ferry::detail
