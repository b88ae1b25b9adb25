#include "roofline.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace advisor {
namespace {

/// A GPU fetches 32 bytes at a time, and so four times what a lone double needs.
constexpr double cost_of_a_lone_access = 4;

constexpr double bytes_per_gpu_atomic = 64;
constexpr double seconds_per_cpu_atomic = 5e-9;

double arithmetic_seconds(const loop_work& work, const regularity& pattern, const device& there) {
  const double fp64 = work.fp64 > 0 ? work.fp64 / there.fp64_per_second : 0;
  // The peak counts a multiply-add as two operations, and integers have none.
  const double seconds = fp64 + (work.fp32 + 2 * work.others) / there.fp32_per_second;
  // Lanes that take different ways at a branch take both.
  return there.is_gpu ? seconds * (1 + 2 * pattern.branch_flips) / pattern.lane_use : seconds;
}

double memory_seconds(const program_loop& loop, const loop_work& work, const regularity& pattern, double atomics,
                      const device& there) {
  if (!there.is_gpu) {
    // What the host's core did in less time, it had in a cache.
    const double as_on_the_host = loop.time.user * there.thread_slowdown;
    return std::min(work.traffic / there.memory_bytes_per_second, as_on_the_host);
  }
  const double waste = 1 + (cost_of_a_lone_access - 1) * (pattern.strided + pattern.scattered);
  return (work.traffic * waste + atomics * bytes_per_gpu_atomic) / there.memory_bytes_per_second;
}

/// Each thread runs its iterations one after another, and the last to finish ends the launch.
double iteration_seconds(const program_loop& loop, const regularity& pattern, double at_once, double atomics,
                         const device& there) {
  const double rounds = std::ceil(at_once / there.threads);
  const double imbalance = there.is_gpu || rounds == 1 ? 1 / pattern.lane_use : 1;
  const double on_one_thread =
      loop.time.user * there.thread_slowdown + (there.is_gpu ? 0 : atomics * seconds_per_cpu_atomic);
  return on_one_thread * std::min(imbalance * rounds / at_once, 1.0);
}

}  // namespace

const char* name_of(limit which) {
  constexpr std::array names{"launches", "iterations", "arithmetic", "memory"};
  return names.at(static_cast<std::size_t>(which));
}

kernel_time predict_kernel(const program_loop& loop, const judgement& judged, const loop_work& work,
                           double iterations_at_once, const device& there) {
  const regularity pattern = regularity_of(loop);
  const double atomics = judged.atomics_per_iteration * static_cast<double>(loop.counted.iterations);
  const std::array<kernel_time, 3> roofs{{
      {iteration_seconds(loop, pattern, std::max(iterations_at_once, 1.0), atomics, there), limit::iterations},
      {arithmetic_seconds(work, pattern, there), limit::arithmetic},
      {memory_seconds(loop, work, pattern, atomics, there), limit::memory},
  }};
  const kernel_time lowest_roof = std::ranges::max(roofs, {}, &kernel_time::seconds);
  const double launches = static_cast<double>(loop.counted.entries) * there.launch_seconds;
  return {launches + lowest_roof.seconds, launches > lowest_roof.seconds ? limit::launches : lowest_roof.by};
}

}  // namespace advisor
