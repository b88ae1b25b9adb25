#include <ferry/detail/call/continuation.hpp>

#include "base/text.hpp"
#include "call/service.hpp"

#include <ferry/detail/call/future_states.hpp>

namespace ferry::detail {

void throw_empty_future() {
  throw make_error(
      "this future is empty: it is default-constructed, moved from, or already consumed by get, then, "
      "co_await or when_all. Keep the result of the first get");
}

void cancel_work_behind(completion& last) {
  const runtime_guard lock(runtime_lock);
  for (completion* each : last.list_unfinished()) {
    if (each->answered_by >= 0) {
      if (auto* calls = service_if_running<call_service>()) calls->cancel(*each, cancel_scope::also_if_running);
    } else if (!each->is_done()) {
      each->request_cancellation();
    }
  }
  if (runtime_context* runtime = runtime_context::if_running()) runtime->progress.run_deferred_work();
}

void continuation::run_after(completion& input) {
  strand = current_strand();
  if (runtime_context::if_running() == nullptr) {  // A future may outlive the runtime.
    run();
    const runtime_guard lock(runtime_lock);
    retire();
    return;
  }
  device_jobs_ = scheduler::of_this_device();
  const runtime_guard lock(runtime_lock);
  run_again_after(input);
}

void continuation::run_again_after(completion& input) noexcept {
  if (input.is_done()) {
    notify();
  } else {
    pending_input_ = &input;
    input.add_listener(*this);
  }
}

void continuation::list_pending_input(std::vector<completion*>& inputs) const {
  if (pending_input_ != nullptr) inputs.push_back(pending_input_);
}

void continuation::notify() noexcept {
  pending_input_ = nullptr;
  runtime_context* const runtime = runtime_context::if_running();
  if (runtime != nullptr) (device_jobs_ != nullptr ? *device_jobs_ : runtime->jobs).enqueue(*this);
}

void resume_after(completion& input, std::coroutine_handle<> coroutine) {
  (new one_time_job<continuation>(coroutine))->run_after(input);
}

}  // namespace ferry::detail
