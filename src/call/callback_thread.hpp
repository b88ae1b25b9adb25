#pragma once

#include "base/doorbell.hpp"
#include "runtime/context.hpp"

#include <ferry/detail/call/callbacks.hpp>

#include <memory>
#include <thread>
#include <vector>

namespace ferry::detail {

/// A thread that joins futures to other libraries while nobody waits in ferry: it polls what only a library can tell
/// is done, and calls back when a future is ready. It starts with the first of either, and sleeps while it has none.
/// Needs the runtime's lock, except where noted.
class callback_thread final : public service {
 public:
  explicit callback_thread(runtime_context& runtime) : progress_(runtime.progress) {}

  void poll_until_done(polled_completion& pending);
  void call_when_done(completion& awaited, std::unique_ptr<ready_callback> callback);

  /// Without the lock, once the job has ended. What is still being polled fails.
  void stop() override;

 private:
  void wake();
  void run();
  bool do_round();
  bool test_polled();

  progress_engine& progress_;
  doorbell bell_;
  std::vector<polled_completion*> polled_;
  std::vector<std::shared_ptr<ready_callback>> due_;
  std::size_t callbacks_waiting_ = 0;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace ferry::detail
