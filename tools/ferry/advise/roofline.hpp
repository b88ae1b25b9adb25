// Predicts the time of one loop on a device, with its data already there.
#pragma once

#include "device.hpp"
#include "workload.hpp"

namespace advisor {

enum class limit { launches, iterations, arithmetic, memory };

const char* name_of(limit which);

/// Over all entries.
struct kernel_time {
  double seconds = 0;
  limit by = limit::launches;  ///< What takes the most of them.
};

/// `iterations_at_once` is per entry, and counts those of the inner loops that are collapsed into it.
kernel_time predict_kernel(const program_loop& loop, const judgement& judged, const loop_work& work,
                           double iterations_at_once, const device& there);

}  // namespace advisor
