#pragma once

#include "runtime/progress_engine.hpp"

namespace ferry::detail {

/// Finds the moment when no call is left anywhere, though any call may post another. Takes the runtime's lock itself,
/// except where noted.
///
/// The host asks every process, once that is idle, how many calls it has sent and received. The job is quiet when the
/// sums agree and are those of the round before. Then the remote objects that are left are destroyed, which may
/// make more calls.
class termination {
 public:
  termination(membership& job, messenger& messages, progress_engine& progress, service_table& services);

  // The host's part.
  work_counts await_end_of_calls();
  void await_end_of_work();
  void stop_all();

  /// Everyone else's part.
  void serve_until_stopped();

  /// Tells the host of errors now rather than at the end, since this process may not live to see that. Needs the lock.
  void forward_errors();

 private:
  [[nodiscard]] work_counts own_counts() const;
  work_counts count_everywhere();
  void gather_errors();
  void release_objects(bool also_those_made_by_calls);

  membership& job_;
  messenger& messages_;
  progress_engine& progress_;
  const service_table& services_;
  request_number unanswered_count_ = no_request;
  bool stopped_ = false;
};

}  // namespace ferry::detail
