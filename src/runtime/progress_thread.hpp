#pragma once

#include "base/doorbell.hpp"
#include "base/time.hpp"

#include <thread>

namespace ferry::detail {

class engine;

/// Moves messages and copies while the process's own threads compute, and watches for deaths. It runs no user code,
/// and sleeps unless there is reason not to.
class progress_thread {
 public:
  progress_thread(engine& runtime, doorbell& bell) : engine_(runtime), bell_(bell) {}

  void start();
  void stop();

 private:
  void run();

  // These return how long to sleep.
  duration progress();
  duration give_way(duration last_nap);

  void supervise();

  engine& engine_;
  doorbell& bell_;
  bool stopping_ = false;
  std::uint64_t polls_seen_ = 0;
  std::uint64_t polls_when_needed_ = 0;
  time_point last_needed_{};
  time_point next_supervision_{};
  std::thread thread_;
};

}  // namespace ferry::detail
