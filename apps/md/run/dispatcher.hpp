#pragma once

#include "run/work.hpp"

#include <ferry/call.hpp>

#include <deque>
#include <functional>
#include <map>
#include <stdexcept>
#include <type_traits>
#include <vector>

namespace md {

/// A molecule cannot be run. The others can.
class refusal : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

/// Sends the calls of many molecules to whichever targets are free, and makes the calls of a lost target again.
/// With no target left, the host does the work. A call that throws, or sees two targets die, gives a `refusal`.
///
/// The arguments are kept by reference, so await the result in the same statement.
class dispatcher {
 public:
  explicit dispatcher(const std::vector<ferry::target>& targets);

  /// `function(input, shared...)` for each input, side by side. The results are in the order of the inputs.
  template <class Function, class Input, class... Shared>
  auto each(Function function, const std::vector<Input>& inputs, const Shared&... shared)
      -> work<std::vector<std::invoke_result_t<Function, const Input&, const Shared&...>>> {
    using result = std::invoke_result_t<Function, const Input&, const Shared&...>;
    std::vector<result> results(inputs.size());
    batch calls;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      enqueue(calls, [&, i](ferry::target where) {
        const auto keep = [&place = results[i]](result found) { place = std::move(found); };
        return ferry::async(where, function, inputs[i], shared...).then(keep);
      });
    }
    co_await calls;
    co_return results;
  }

  /// `function(first, rest...)`
  template <class Function, class First, class... Rest>
  auto run(Function function, const First& first, const Rest&... rest)
      -> work<std::invoke_result_t<Function, const First&, const Rest&...>> {
    const std::vector<First> inputs(1, first);
    auto results = co_await each(function, inputs, rest...);
    co_return std::move(results.front());
  }

  /// Whether targets would soon be idle without more work.
  [[nodiscard]] bool needs_work() const noexcept { return waiting_.size() < 2 * loads_.size(); }

  /// Sends what it can, waits for one call, and resumes the work that this completes. There must be a call.
  void advance();

  /// Waits for the calls that are running, and drops the others. Do this before their work is destroyed.
  void cancel_all() noexcept;

  /// Told of each lost target.
  std::function<void(const std::string&)> on_loss = [](const std::string&) {};

 private:
  struct batch {
    [[nodiscard]] bool await_ready() const noexcept { return calls_left == 0; }
    void await_suspend(std::coroutine_handle<> coroutine) noexcept { waiter = coroutine; }
    void await_resume() const {
      if (!failure.empty()) throw refusal(failure);
    }

    std::size_t calls_left = 0;
    std::string failure;
    std::coroutine_handle<> waiter;
  };

  using sender = std::function<ferry::future<void>(ferry::target)>;

  struct call {
    batch* owner;
    sender send;
    ferry::target where{};
    int deaths = 0;
  };

  void enqueue(batch& owner, sender send);
  void dispatch();
  void recover(call lost, const ferry::target_lost& loss, bool was_running);
  static void complete(const call& ended, const std::string& failure);

  std::map<ferry::target, std::size_t> loads_;  ///< The calls that each live target has.
  std::deque<call> waiting_;
  std::vector<call> sent_;  ///< Oldest first.
  std::vector<ferry::future<void>> answers_;
};

}  // namespace md
