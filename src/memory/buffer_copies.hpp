#pragma once

#include "memory/transfer_engine.hpp"
#include "runtime/progress_engine.hpp"

namespace ferry::detail {

/// The program's copies to and from buffers. Each is a transfer that keeps its order with the calls and copies around
/// it, and that poisons its destination if it fails.
class buffer_copies {
 public:
  buffer_copies(messenger& messages, progress_engine& progress, hazard_tracker& hazards, poison_table& poison,
                transfer_engine& transfers, trace_recorder& trace)
      : messages_(messages),
        progress_(progress),
        hazards_(hazards),
        poison_(poison),
        transfers_(transfers),
        trace_(trace) {}

  // These two take the runtime's lock themselves.
  void copy(const endpoint& from, const endpoint& to);
  completion* copy_async(const endpoint& from, const endpoint& to);

  [[nodiscard]] bool idle() const noexcept { return active_ == 0; }

 private:
  [[nodiscard]] std::vector<buffer_use> checked_uses(const endpoint& from, const endpoint& to) const;
  void start(const endpoint& from, const endpoint& to, transfer&& wanted);
  [[nodiscard]] transfer plan(const endpoint& from, const endpoint& to, trace_event::sort traced_as) const;

  messenger& messages_;
  progress_engine& progress_;
  hazard_tracker& hazards_;
  poison_table& poison_;
  transfer_engine& transfers_;
  trace_recorder& trace_;
  std::size_t active_ = 0;
};

}  // namespace ferry::detail
