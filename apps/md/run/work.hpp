#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

namespace md {

/// A coroutine on the host that hands its heavy parts to a `dispatcher`. It begins when it is awaited or started.
template <class Result>
class [[nodiscard]] work {
 public:
  struct promise_type {
    struct resume_waiter : std::suspend_always {
      std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> ended) const noexcept {
        return ended.promise().waiter;
      }
    };

    work get_return_object() { return work(std::coroutine_handle<promise_type>::from_promise(*this)); }
    std::suspend_always initial_suspend() const noexcept { return {}; }
    resume_waiter final_suspend() const noexcept { return {}; }
    void return_value(Result value) { result = std::move(value); }
    void unhandled_exception() noexcept { error = std::current_exception(); }

    std::optional<Result> result;
    std::exception_ptr error;
    std::coroutine_handle<> waiter = std::noop_coroutine();
  };

  work(work&& other) noexcept : coroutine_(std::exchange(other.coroutine_, nullptr)), is_started_(other.is_started_) {}
  work& operator=(work&&) = delete;
  ~work() {
    if (coroutine_) coroutine_.destroy();
  }

  /// Lets it go on beside its caller, which must then await it before it is destroyed.
  void start() {
    is_started_ = true;
    coroutine_.resume();
  }

  [[nodiscard]] bool is_done() const noexcept { return coroutine_.done(); }

  /// Once it is done: its result, or its exception.
  Result take() {
    if (coroutine_.promise().error) std::rethrow_exception(coroutine_.promise().error);
    return std::move(*coroutine_.promise().result);
  }

  [[nodiscard]] bool await_ready() const noexcept { return is_done(); }
  std::coroutine_handle<> await_suspend(std::coroutine_handle<> waiter) const noexcept {
    coroutine_.promise().waiter = waiter;
    if (is_started_) return std::noop_coroutine();
    return coroutine_;
  }
  Result await_resume() { return take(); }

 private:
  explicit work(std::coroutine_handle<promise_type> coroutine) noexcept : coroutine_(coroutine) {}

  std::coroutine_handle<promise_type> coroutine_;
  bool is_started_ = false;
};

}  // namespace md
