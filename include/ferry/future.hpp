#pragma once

#include <ferry/detail/call/callbacks.hpp>
#include <ferry/detail/call/future_states.hpp>

#include <coroutine>
#include <type_traits>
#include <utility>

namespace ferry {

/// The result of a call, a task, a copy or a continuation, once it is there. Move-only; one thread uses it at a time.
///
/// Dropping a future neither blocks nor cancels, and an error that nobody collected is printed and fails the job.
/// Only the future of a copy with a local side waits when dropped. A future can also be the return type of a coroutine.
///
/// An empty future (default-constructed, moved from, or consumed) throws `ferry::error` when used.
template <class R>
class future {
 public:
  using value_type = R;
  using promise_type = detail::promise<R>;

  future() = default;
  future(future&& other) noexcept : state_(std::exchange(other.state_, nullptr)), take_(other.take_) {}
  future& operator=(future&& other) noexcept {
    future taken(std::move(other));
    std::swap(state_, taken.state_);
    std::swap(take_, taken.take_);
    return *this;
  }
  ~future() {
    if (state_ != nullptr) state_->abandon();
  }

  /// Whether it is not empty.
  [[nodiscard]] bool valid() const noexcept { return state_ != nullptr; }

  /// Waits, then returns the result or throws the error. Consumes the future.
  R get() {
    state().wait();
    const deleter finished{std::exchange(state_, nullptr)};
    if (finished.state->error) detail::rethrow_collected(finished.state->error);
    return take_(*finished.state);
  }

  /// Whether `get()` would return at once.
  [[nodiscard]] bool ready() const { return state().poll(); }

  /// Waits until it is ready.
  void wait() const { state().wait(); }

  /// Waits for at most a `std::chrono::duration`, and returns whether it is ready.
  template <class Duration>
    requires detail::standard_duration<Duration>
  bool wait_for(Duration timeout) const {
    using period = typename Duration::period;
    return state().wait_for(static_cast<double>(timeout.count()) * period::num / period::den);
  }

  /// Asks that the call behind it be dropped, and returns at once. A call that has not started never will, and `get()`
  /// throws `ferry::cancelled`. A running one can see it in `cancellation_requested()`. It reaches through `then` and
  /// `when_all`, and does nothing to a copy.
  void cancel() const { detail::cancel_work_behind(state()); }

  /// A future of `function(result)`, which runs in this process, in turn with its incoming calls. An error skips the
  /// function and passes on. If the function returns a future, this gives its value. Consumes the future.
  template <class Function>
  future<detail::then_result<R, Function>> then(Function function) {
    detail::completion& input = state();
    auto* next = new detail::then_state<R, Function>(*this, std::move(function));
    auto result = next->get_future();
    next->run_after(input);
    return result;
  }

  /// Calls `notify()` as soon as it is ready, with or without an error, and though no thread waits in ferry: on a
  /// thread of ferry's, or now if it is ready already. The future stays yours. `notify` should only pass on the news,
  /// as `omp_fulfill_event` does.
  template <class Function>
  void on_ready(Function notify) const {
    detail::completion& awaited = state();
    detail::call_when_done(awaited, new detail::ready_callback_for<Function>(std::move(notify)));
  }

  /// The coroutine goes on as a continuation does. Consumes the future.
  auto operator co_await() {
    struct awaiter {
      future awaited;

      [[nodiscard]] bool await_ready() const { return awaited.state().is_done(); }
      void await_suspend(std::coroutine_handle<> coroutine) const { detail::resume_after(awaited.state(), coroutine); }
      R await_resume() { return awaited.get(); }
    };
    return awaiter{std::move(*this)};
  }

 private:
  friend struct detail::future_access;

  struct deleter {
    detail::completion* state;
    ~deleter() { delete state; }
  };

  future(detail::completion* state, R (*take)(detail::completion&)) noexcept : state_(state), take_(take) {}

  [[nodiscard]] detail::completion& state() const { return detail::future_access::state_of(*this); }

  detail::completion* state_ = nullptr;
  R (*take_)(detail::completion&) = nullptr;
};

}  // namespace ferry
