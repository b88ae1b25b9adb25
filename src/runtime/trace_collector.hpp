#pragma once

#include "runtime/messages.hpp"
#include "runtime/trace/timeline.hpp"

#include <optional>

namespace ferry::detail {

class engine;

/// Throws `ferry::error` unless a trace could be written there. It changes no file.
void check_trace_path(const std::string& path);

/// The host's part of tracing: it has every process record, compares their clocks with its own, and merges their
/// events into the file. Takes the runtime's lock itself.
class trace_collector {
 public:
  /// Returns when every process records.
  trace_collector(engine& runtime, const std::string& path);

  /// Once the job is quiet. A failure is printed.
  void finish();

 private:
  /// Two readings of the same moment.
  struct clock_pair {
    std::int64_t theirs;
    std::int64_t ours;
  };

  std::vector<clock_pair> compare_clocks();
  clock_pair compare_clock_of(int rank);
  std::optional<trace_log> fetch_log(int rank);
  void ask(int rank, message_kind question, request& reply);
  timeline gather();

  engine& engine_;
  std::string path_;
  std::int64_t origin_;
  std::vector<clock_pair> clocks_at_start_;
};

}  // namespace ferry::detail
