// The floor for a round trip: two pinned threads that each write one cache line and poll the other's.
#include "contestant.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <thread>

namespace {

struct alignas(128) line {
  std::atomic<std::uint64_t> value{0};
};

constexpr std::uint64_t finished = ~std::uint64_t{0};

std::vector<std::size_t> allowed_cpus() {
  cpu_set_t mask;
  sched_getaffinity(0, sizeof mask, &mask);
  std::vector<std::size_t> cpus;
  for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) cpus.push_back(cpu);
  }
  return cpus;
}

void pin_to(std::size_t cpu) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  CPU_SET(cpu, &mask);
  sched_setaffinity(0, sizeof mask, &mask);
}

template <bool Pause>
std::uint64_t await_change(const line& watched, std::uint64_t from) {
  std::uint64_t seen = from;
  while ((seen = watched.value.load(std::memory_order_acquire)) == from) {
#if defined(__x86_64__)
    if constexpr (Pause) __builtin_ia32_pause();
#endif
  }
  return seen;
}

template <bool Pause>
double bounce(line& there, line& back, std::size_t count, std::size_t other_cpu) {
  there.value = back.value = 0;
  std::thread echo([&] {
    pin_to(other_cpu);
    for (std::uint64_t seen = 0; (seen = await_change<Pause>(there, seen)) != finished;) {
      back.value.store(seen, std::memory_order_release);
    }
  });
  std::this_thread::sleep_for(std::chrono::microseconds(200));  // Lets it move to its own core.
  std::uint64_t sent = 0;
  const double seconds = bench::seconds_each(count, [&] {
    there.value.store(sent + 1, std::memory_order_release);
    sent = await_change<Pause>(back, sent);
  });
  there.value = finished;
  echo.join();
  return seconds;
}

}  // namespace

int main() {
  const std::vector<std::size_t> cpus = allowed_cpus();
  pin_to(cpus.at(0));
  bench::announce({getpid()});
  // A line's address decides which slice of the cache it passes through, so each round takes other lines.
  static std::array<line, 512> lines;
  for (std::size_t round = 0; const auto order = bench::next_order(); ++round) {
    line& there = lines.at(2 * round % lines.size());
    line& back = lines.at((2 * round + 1) % lines.size());
    const double with_pause = bounce<true>(there, back, order->count, cpus.at(1));
    bench::answer(std::min(with_pause, bounce<false>(there, back, order->count, cpus.at(1))));
  }
}
