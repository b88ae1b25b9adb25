#pragma once

#include "runtime/messenger.hpp"
#include "runtime/trace/timeline.hpp"

#include <optional>

namespace ferry::detail {

/// The host's part of tracing: it has every process record, compares their clocks with its own, and merges their
/// events into the file. Takes the runtime's lock itself.
class trace_collector {
 public:
  /// Returns when every process records.
  trace_collector(messenger& messages, trace_recorder& recorder, const std::string& path);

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
  template <class Answer, class Message>
  Answer ask(int rank, const Message& message);
  timeline gather();

  messenger& messages_;
  trace_recorder& recorder_;
  std::string path_;
  std::int64_t origin_;
  std::vector<clock_pair> clocks_at_start_;
};

}  // namespace ferry::detail
