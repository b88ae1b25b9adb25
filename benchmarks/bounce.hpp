// A bare cache-line bounce between the host and its first target.
#pragma once

#include "ferry_calls.hpp"
#include "measurement_server.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>

namespace bench {

struct alignas(128) line {
  std::atomic<std::uint64_t> value;
};

inline constexpr std::size_t line_count = 512;
inline line* lines = nullptr;

inline void map_lines(int owner, int descriptor) {
  const int file = open(("/proc/" + std::to_string(owner) + "/fd/" + std::to_string(descriptor)).c_str(), O_RDWR);
  void* memory = mmap(nullptr, line_count * sizeof(line), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  check(memory != MAP_FAILED);
  lines = static_cast<line*>(memory);
}

template <bool Pause>
void await(const line& watched, std::uint64_t value) {
  while (watched.value.load(std::memory_order_acquire) != value) {
#if defined(__x86_64__)
    if constexpr (Pause) __builtin_ia32_pause();
#endif
  }
}

/// The floor for a round trip: each side writes one cache line and polls the other's.
template <bool Pause>
double bounce(std::size_t count) {
  // A line's address decides which slice of the cache it passes through, so each run takes other lines.
  static std::size_t runs = 0;
  const std::size_t pair = 2 * runs++ % line_count;
  const bool leads = ferry::this_target() == ferry::host();
  line& own = lines[leads ? pair : pair + 1];
  const line& other = lines[leads ? pair + 1 : pair];
  std::uint64_t value = own.value;
  return seconds_each(count, [&] {
    ++value;
    if (!leads) await<Pause>(other, value);
    own.value.store(value, std::memory_order_release);
    if (leads) await<Pause>(other, value);
  });
}

inline double fastest_bounce(std::size_t count) {
  const double with_pause = bounce<true>(count);
  return std::min(with_pause, bounce<false>(count));
}

/// Runs the measure in both processes at once.
template <double (*Measure)(std::size_t)>
double with_first_target(std::size_t count) {
  ferry::future<double> other = ferry::async(ferry::targets().front(), Measure, count);
  const double seconds = Measure(count);
  other.get();
  return seconds;
}

inline double bounce_with_first_target(std::size_t count) {
  if (lines == nullptr) {
    const int file = memfd_create("lines", 0);
    check(ftruncate(file, line_count * sizeof(line)) == 0);
    map_lines(getpid(), file);
    ferry::call(ferry::targets().front(), map_lines, getpid(), file);
  }
  return with_first_target<fastest_bounce>(count);
}

}  // namespace bench
