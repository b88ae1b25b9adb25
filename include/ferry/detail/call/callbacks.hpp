// Where futures meet the events of other libraries.
#pragma once

#include <ferry/detail/runtime/completion.hpp>

#include <utility>

namespace ferry::detail {

/// Done when another library says so.
class polled_completion : public completion {
 public:
  /// Called again and again, on one of ferry's threads, until it throws or returns true.
  virtual bool test() = 0;
};

void poll_until_done(polled_completion& pending);

class ready_callback {
 public:
  ready_callback() = default;
  ready_callback(const ready_callback&) = delete;
  ready_callback& operator=(const ready_callback&) = delete;
  virtual ~ready_callback() = default;

  virtual void run() = 0;
};

template <class Function>
class ready_callback_for final : public ready_callback {
 public:
  explicit ready_callback_for(Function function) : function_(std::move(function)) {}
  void run() override { function_(); }

 private:
  Function function_;
};

/// Takes ownership of `callback`.
void call_when_done(completion& awaited, ready_callback* callback);

}  // namespace ferry::detail
