#include "global/errands.hpp"

#include "base/background_thread.hpp"
#include "call/service.hpp"
#include "global/array_state.hpp"
#include "global/mover.hpp"
#include "memory/service.hpp"

namespace ferry::detail {
namespace {

void run_errand(int sender, reader& in) {
  const auto what = read_value<errand>(in);
  if (what == errand::check_room) {
    return runtime_context::current().get<memory_service>().buffers.cpu().require_room(read_value<std::size_t>(in),
                                                                                       "a global array's parts");
  }
  if (what != errand::fill_part) return run_file_errand(what, sender, in);
  const global_view from = read_view(in);
  fill_own_part(from, read_view(in));
}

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

void errand_group::send_message(target runner, writer& message) {
  runtime_context& runtime = runtime_context::current();
  questions_.reserve(questions_.size() + 1);  // A question is not destroyed under the lock.
  const runtime_guard lock(runtime_lock);
  if (const std::exception_ptr loss = runtime.peers.loss(runner)) {
    failure_ = loss;
    return;
  }
  const question& asked = questions_.emplace_back(runtime, runner.id());
  write_message_at(message.data(), run_errand_message{asked.number()});
  runtime.messages.net().send(runner.id(), message, urgency::prompt);
  runtime.messages.net().flush();
}

void errand_group::await() {
  const auto others_need_the_core = expect_long_wait(true);
  for (question& asked : questions_) {
    try {
      asked.answer();
    } catch (...) {
      if (!failure_) failure_ = std::current_exception();
    }
  }
  if (failure_) rethrow_collected(failure_);
}

void background::on_errand(int source, std::uint32_t request, reader& in) {
  errand_threads_.remove_if([](errand_thread& each) {
    if (each.is_done) each.thread.join();
    return each.is_done;
  });
  const std::size_t size = in.remaining();
  const auto arguments = std::make_shared<byte_buffer>(bytes_view(in.take(size), size));
  errand_thread& runner = errand_threads_.emplace_back();
  const auto run = [this, source, request, arguments, &runner] {
    const std::exception_ptr error = try_in_background([&] {
      reader from_start(arguments->view());
      run_errand(source, from_start);
    });
    const runtime_guard lock(runtime_lock);
    runtime_.messages.answer_with(source, request, error);
    runtime_.messages.net().flush();
    runner.is_done = true;
    --active_;
    runtime_.messages.wake_waiters();
  };
  try {
    runner.thread = start_background_thread("ferry-remote-op", run);
    ++active_;
  } catch (const std::system_error&) {
    errand_threads_.pop_back();
    runtime_.messages.answer_with(source, request, std::current_exception());
  }
}

completion* background::start(lane where, std::initializer_list<const global_view*> arrays, std::function<void()> work,
                              std::vector<buffer_use> uses) {
  stop_here_if_exiting();
  for (const global_view* view : arrays) {
    if (view->array.get() == nullptr) continue;
    for (const resource& block : global_state::of(*view).blocks) uses.push_back({{block, 0, 0}, access::hold});
  }
  auto finished = std::make_unique<completion>();
  const hazard_tracker::entry held =
      runtime_.get<memory_service>().hazards.enter(hazard_tracker::activity::copy, current_strand(), std::move(uses));
  auto run = [this, held, done = finished.get(), work = std::move(work)]() mutable {
    if (!done->error) done->error = try_in_background(work);
    work = nullptr;
    const runtime_guard lock(runtime_lock);
    runtime_.get<memory_service>().hazards.leave(held);
    runtime_.messages.net().flush();
    --active_;
    done->complete_locked();
  };
  work_queue& runner = lanes_.at(static_cast<std::size_t>(where));
  hazard_tracker::when_clear(held, [this, held, &runner, done = finished.get(), run = std::move(run)]() mutable {
    done->error = runtime_.get<memory_service>().hazards.failed_writers.error_of_reading(hazard_tracker::uses_of(held));
    runner.submit(std::move(run));
  });
  ++active_;
  return finished.release();
}

void background::stop() {
  for (work_queue& each : lanes_) each.stop();
  for (errand_thread& each : errand_threads_) each.thread.join();
}

}  // namespace ferry::detail
