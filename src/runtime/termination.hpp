#pragma once

#include "runtime/messages.hpp"

#include <cstdint>

namespace ferry::detail {

class engine;

/// Finds the moment when no call is left anywhere, though any call may post another.
///
/// The host asks every process, once that is idle, how many calls it has sent and received. The job is quiet when the
/// sums agree and are those of the round before. Then the remote objects that are left are destroyed, which may
/// make more calls.
class termination {
 public:
  explicit termination(engine& runtime) : engine_(runtime) {}

  // The host's part.
  void await_end_of_calls() { await_quiet(); }
  void await_end_of_work();
  void dismiss_all();

  /// Everyone else's part: serves calls until told to stop.
  void follow();

  // Under the runtime's lock.
  void on_count(std::uint32_t number) noexcept;
  void on_stop() noexcept;

  /// Tells the host of errors now rather than at the end, since this process may not live to see that.
  void forward_errors();

 private:
  struct call_counts {
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
    std::uint64_t objects = 0;

    bool operator==(const call_counts&) const = default;
  };

  [[nodiscard]] call_counts own_counts() const;
  call_counts count_everywhere();
  call_counts await_quiet();
  void gather_errors();
  void tell_others(const header& order);

  engine& engine_;
  std::uint32_t unanswered_count_ = 0;
  bool stopped_ = false;
};

}  // namespace ferry::detail
