#include "global/remote_ops.hpp"

#include "base/background_thread.hpp"
#include "base/backoff.hpp"
#include "global/array/array_state.hpp"
#include "runtime/sync/exit_gate.hpp"
#include "runtime/sync/scheduler.hpp"

namespace ferry::detail {
namespace {

/// The program's calls must not run on this thread, beside a `main` that does not know of it.
std::exception_ptr try_in_background(const std::function<void()>& work) noexcept {
  this_thread_context().runs_no_cpu_calls = true;
  this_thread_context().passes_errors_on = true;
  try {
    work();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace

void remote_op_group::await() {
  const auto others_need_the_core = expect_long_wait(true);
  for (pending_reply& reply : replies_) {
    try {
      reply.answer();
    } catch (...) {
      if (!failure_) failure_ = std::current_exception();
    }
  }
  if (failure_) rethrow_collected(failure_);
}

void background_ops::start_remote_op(int sender, request_number request, reader& rest,
                                     std::function<void(const view_list&)> work) {
  op_threads_.remove_if([](op_thread& each) {
    if (each.is_done) each.thread.join();
    return each.is_done;
  });
  view_list arrays;
  while (rest.remaining() != 0) arrays.push_back(read_view(rest));
  op_thread& runner = op_threads_.emplace_back();
  auto run = [this, sender, request, &runner, work = std::move(work), arrays = std::move(arrays)]() mutable {
    const std::exception_ptr error = try_in_background([&] { work(std::exchange(arrays, {})); });
    const runtime_guard lock(runtime_lock);
    messages_.answer_with(sender, request, error);
    messages_.net().flush();
    runner.is_done = true;
    --active_;
    messages_.wake_waiters();
  };
  try {
    runner.thread = start_background_thread("ferry-remote-op", std::move(run));
    ++active_;
  } catch (const std::system_error&) {
    op_threads_.pop_back();
    messages_.answer_with(sender, request, std::current_exception());
  }
}

completion* background_ops::start(queue where, std::initializer_list<const global_view*> arrays,
                                  std::function<void()> work, std::vector<buffer_use> uses) {
  stop_here_if_exiting();
  for (const global_view* view : arrays) {
    if (view->array.get() == nullptr) continue;
    for (const resource& block : global_state::of(*view).blocks) uses.push_back({{block, 0, 0}, access::hold});
  }
  auto finished = std::make_unique<completion>();
  const hazard_tracker::entry held = hazards_.enter(hazard_tracker::activity::copy, current_strand(), std::move(uses));
  auto run = [this, held, done = finished.get(), work = std::move(work)]() mutable {
    if (!done->error) done->error = try_in_background(work);
    work = nullptr;
    const runtime_guard lock(runtime_lock);
    hazards_.leave(held);
    messages_.net().flush();
    --active_;
    done->complete_locked();
  };
  work_queue& runner = queues_.at(static_cast<std::size_t>(where));
  hazard_tracker::when_clear(held, [this, held, &runner, done = finished.get(), run = std::move(run)]() mutable {
    done->error = hazards_.failed_writers.error_of_reading(hazard_tracker::uses_of(held));
    runner.submit(std::move(run));
  });
  ++active_;
  return finished.release();
}

void background_ops::await_earlier_uses(std::span<const buffer_use> uses) {
  const auto is_in_use = [this](const buffer_use& use) { return hazards_.is_in_use(use.where.buffer); };
  std::unique_lock lock(runtime_lock);
  if (std::any_of(uses.begin(), uses.end(), is_in_use)) {
    completion clear;
    const hazard_tracker::entry waiting =
        hazards_.enter(hazard_tracker::activity::copy, current_strand(), {uses.begin(), uses.end()});
    hazard_tracker::when_clear(waiting, [&clear] { clear.complete_locked(); });
    if (!clear.is_done()) {
      const unlocked while_waiting(runtime_lock);
      clear.wait();
    }
    hazards_.leave(waiting);
  }
  if (const std::exception_ptr failure = hazards_.failed_writers.error_of_reading(uses)) rethrow_collected(failure);
}

void background_ops::stop() {
  for (work_queue& each : queues_) each.stop();
  for (op_thread& each : op_threads_) each.thread.join();
}

}  // namespace ferry::detail
