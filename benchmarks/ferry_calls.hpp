// ferry's side of the measures of small calls.
#pragma once

#include "measurement_server.hpp"

#include <ferry/ferry.hpp>

#include <unistd.h>

#include <array>
#include <cstdint>
#include <stdexcept>

namespace bench {

inline std::int64_t successor(std::int64_t x) { return x + 1; }

inline void check(bool holds) {
  if (!holds) throw std::logic_error("a benchmark computed a wrong result");
}

inline void announce_job() {
  std::vector<int> processes{getpid()};
  for (const ferry::target t : ferry::targets()) processes.push_back(ferry::call(t, [] { return getpid(); }));
  announce(processes);
}

inline double ferry_round_trip(std::size_t count) {
  const ferry::target t = ferry::targets().front();
  std::int64_t value = 0;
  std::int64_t calls = 0;
  const double seconds = seconds_each(count, [&] {
    value = ferry::call(t, successor, value);
    ++calls;
  });
  check(value == calls);
  return seconds;
}

/// Seconds per call. As for MPI's message rate, it sends a window and then waits for all of it.
inline double ferry_pipelined(std::size_t count) {
  const ferry::target t = ferry::targets().front();
  std::array<ferry::future<std::int64_t>, window> results;
  const auto one_window = [&] {
    std::int64_t sent = 0;
    for (auto& result : results) result = ferry::async(t, successor, sent++);
    std::int64_t received = 0;
    for (auto& result : results) check(result.get() == ++received);
  };
  return seconds_each(count, one_window) / window;
}

}  // namespace bench
