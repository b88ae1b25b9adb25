// A benchmark is a program that `run.py` starts once, and then asks for one short measurement at a time.
//
// It prints the IDs of its processes. Each line of its input then holds requests, "measure count size". It carries them
// out back to back, and prints for each the seconds that one of the `count` repetitions took.
#pragma once

#include <chrono>
#include <cstddef>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

namespace bench {

struct request {
  std::string measure;
  std::size_t count = 0;
  std::size_t size = 0;
};

inline void announce(const std::vector<int>& process_ids) {
  for (const int id : process_ids) std::cout << id << ' ';
  std::cout << '\n' << std::flush;
}

template <class Measure>
void serve(Measure take) {
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream requests(line);
    std::ostringstream answers;
    for (request next; requests >> next.measure >> next.count >> next.size;) answers << take(next) << ' ';
    std::cout << answers.str() << '\n' << std::flush;
  }
}

/// After a warm-up, which also wakes the other side.
template <class Action>
double seconds_each(std::size_t count, const Action& action) {
  for (std::size_t i = 0; i < count / 4 + 1; ++i) action();
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t i = 0; i < count; ++i) action();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  return elapsed.count() / static_cast<double>(count);
}

/// Calls or messages in flight, in the measures of rate.
inline constexpr std::size_t window = 64;

}  // namespace bench
