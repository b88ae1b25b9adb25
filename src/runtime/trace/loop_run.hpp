#pragma once

#include "base/time.hpp"
#include "runtime/trace/recorder.hpp"

#include <cstdint>

namespace ferry::detail {

/// One target's part in one run of a graph's loop.
struct loop_run {
  std::uint32_t name;  ///< From `trace_recorder::number_for`.
  int owner;           ///< The process that made the graph.
  int where;           ///< The target.
  std::uint64_t task;  ///< The same on all targets of one run.
  time_point begin;
  time_point end;
  duration kernel;
  duration waiting;              ///< For other targets, and for data.
  std::uint64_t bytes_received;  ///< From other targets: stale data and contributions.
  std::uint64_t bytes_used;      ///< The size of the part's footprints.
  bool is_checked;
  bool is_scattered;  ///< Much of what the part reaches through index arrays is shared with other parts.
};

inline void trace_loop(trace_recorder& recorder, const loop_run& run) {
  const trace_event slice{.kind = trace_event::sort::loop,
                          .name = run.name,
                          .begin = trace_time(run.begin),
                          .end = trace_time(run.end),
                          .from = run.owner,
                          .where = run.where,
                          .task = run.task};
  const loop_figures figures{.kernel = run.kernel.count(),
                             .waiting = run.waiting.count(),
                             .bytes_received = run.bytes_received,
                             .bytes_used = run.bytes_used,
                             .is_checked = run.is_checked,
                             .is_scattered = run.is_scattered};
  recorder.add(slice, figures);
}

}  // namespace ferry::detail
