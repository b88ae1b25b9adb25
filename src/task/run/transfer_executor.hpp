#pragma once

#include "memory/transfer_engine.hpp"
#include "task/run/local_step.hpp"

namespace ferry::detail {

/// Does the steps that are not tasks: it has bytes moved, and allocates on devices. None of it needs the thread that
/// runs tasks. Needs the runtime's lock.
class transfer_executor final : private notice_listener {
 public:
  transfer_executor(messenger& messages, transfer_engine& transfers, device_table& devices, trace_recorder& trace,
                    step_observer& observer)
      : messages_(messages), transfers_(transfers), devices_(devices), trace_(trace), observer_(observer) {
    transfers.listen(*this);
  }

  void start(local_step& ready);

 private:
  void allocate(local_step& order);
  void copy(local_step& order);
  void send(local_step& order);
  [[nodiscard]] transfer_end local_end(const local_step& order, std::size_t view) const;
  transfer_callback ender_of(local_step& order);

  /// The bytes go to their place whether or not their arrival step has come: the plan leaves that place free.
  bool on_arriving(const transfer_notice& notice) override;
  void on_arrived(const transfer_notice& notice, bool succeeded, const trace_event& event) override;

  messenger& messages_;
  transfer_engine& transfers_;
  device_table& devices_;
  trace_recorder& trace_;
  step_observer& observer_;
};

}  // namespace ferry::detail
