// The completions that carry a value: of a reply, of a continuation, of a coroutine.
#pragma once

#include <ferry/detail/call/continuation.hpp>
#include <ferry/detail/runtime/request.hpp>

#include <coroutine>
#include <optional>
#include <type_traits>
#include <utility>

namespace ferry {
template <class R>
class future;
}

namespace ferry::detail {

[[noreturn]] void throw_empty_future();

template <class T>
struct unwrapped {
  using type = T;
};
template <class R>
struct unwrapped<future<R>> {
  using type = R;
};

/// What a function that returns `Returned` yields to its caller: a copy, and the value of a future.
template <class Returned>
using result_of = typename unwrapped<std::remove_cvref_t<Returned>>::type;

template <class T>
concept is_future = !std::is_same_v<result_of<T>, std::remove_cvref_t<T>>;

/// Lets ferry's own functions make futures and see their state.
struct future_access {
  template <class R>
  static future<R> make(completion* state, std::type_identity_t<R (*)(completion&)> take) noexcept {
    return future<R>(state, take);
  }

  template <class R>
  static completion& state_of(const future<R>& holder) {
    if (holder.state_ == nullptr) throw_empty_future();
    return *holder.state_;
  }
};

template <class R>
class value_state : public completion {
 public:
  value_state() noexcept { holds_user_values = true; }

  template <class Producer>
  void set_from(Producer&& produce) {
    if constexpr (std::is_void_v<R>) {
      produce();
    } else {
      value_.emplace(produce());
    }
  }

  future<R> get_future() noexcept { return future_access::make<R>(this, take); }

 private:
  static R take(completion& state) {
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): it is done, with no error.
    if constexpr (!std::is_void_v<R>) return std::move(*static_cast<value_state&>(state).value_);
  }

  std::optional<std::conditional_t<std::is_void_v<R>, bool, R>> value_;
};

template <class Input, class Function>
struct continuation_result : std::invoke_result<Function&, Input> {};
template <class Function>
struct continuation_result<void, Function> : std::invoke_result<Function&> {};

template <class Input, class Function>
using then_result = result_of<typename continuation_result<Input, Function>::type>;

template <class Input, class Function>
class then_state final : public value_state<then_result<Input, Function>>, public continuation {
 public:
  then_state(future<Input>& input, Function function) : function_(std::move(function)), input_(std::move(input)) {
    this->follows_local_copy = future_access::state_of(input_).follows_local_copy;
  }

 private:
  using returned = std::remove_cvref_t<typename continuation_result<Input, Function>::type>;

  /// Runs twice if the function returns a future that is not ready, so as to hold no stack in between.
  void run() noexcept override {
    try {
      if constexpr (is_future<returned>) {
        if (function_) inner_ = apply(*function_);
        if (future_access::state_of(inner_).is_done()) this->set_from([this] { return inner_.get(); });
      } else {
        this->set_from([this] { return apply(*function_); });
      }
    } catch (...) {
      this->error = std::current_exception();
    }
    function_.reset();
  }

  auto apply(Function& function) {
    if constexpr (std::is_void_v<Input>) {
      input_.get();
      return function();
    } else {
      return function(input_.get());
    }
  }

  void refuse(std::exception_ptr why) noexcept override { this->error = std::move(why); }

  void retire() noexcept override {
    if (inner_.valid() && !this->error) {
      run_again_after(future_access::state_of(inner_));
    } else {
      this->complete_locked();
    }
  }

  void list_pending_inputs(std::vector<completion*>& inputs) const override { list_pending_input(inputs); }

  std::optional<Function> function_;
  future<Input> input_;
  std::conditional_t<is_future<returned>, returned, future<Input>> inner_;
};

/// Resumes `coroutine` as a continuation of `input`.
void resume_after(completion& input, std::coroutine_handle<> coroutine);

template <class R>
class promise_base {
 public:
  promise_base() = default;
  promise_base(const promise_base&) = delete;
  promise_base& operator=(const promise_base&) = delete;

  /// The coroutine's locals are gone by now.
  ~promise_base() { state_->complete(); }

  future<R> get_return_object() noexcept { return state_->get_future(); }
  std::suspend_never initial_suspend() noexcept { return {}; }
  std::suspend_never final_suspend() noexcept { return {}; }
  void unhandled_exception() noexcept { state_->error = std::current_exception(); }

 protected:
  value_state<R>* state_ = new value_state<R>;
};

template <class R>
struct promise : promise_base<R> {
  void return_value(R value) {
    this->state_->set_from([&value]() -> R&& { return std::move(value); });
  }
};

template <>
struct promise<void> : promise_base<void> {
  void return_void() noexcept {}
};

}  // namespace ferry::detail
