#pragma once

#include "call/messages.hpp"
#include "memory/poison_table.hpp"
#include "runtime/termination.hpp"
#include "runtime/trace/recorder.hpp"

namespace ferry::detail {

class call_job;
class inbox;
class local_device;

/// What this layer needs of a target that is a device, whose calls only queue work. The layer above implements it.
/// Needs the runtime's lock, except where noted.
class device_target {
 public:
  /// Its inbox, with every earlier message in it.
  virtual inbox& calls() = 0;
  virtual void on_call(const arrival& message, const call_header& head) = 0;
  /// Runs a call, and answers it when the device has done its work. Without the lock.
  virtual void run(call_job& call) noexcept = 0;
  /// For a call that never ran.
  virtual void answer_in_turn(int source, request_number number, std::exception_ptr error) = 0;

 protected:
  ~device_target() = default;
};

/// What the calls of one of this process's targets need.
struct call_target {
  [[nodiscard]] call_target for_device(device_target& other, scheduler& its_jobs, local_device& its_memory) const {
    return {messages, progress, ending, trace, poison, its_jobs, its_memory, &other};
  }

  messenger& messages;
  progress_engine& progress;
  termination& ending;
  trace_recorder& trace;
  poison_table& poison;
  scheduler& jobs;
  local_device& memory;
  device_target* device;  ///< Null on a CPU.
};

}  // namespace ferry::detail
