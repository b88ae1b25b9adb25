#pragma once

#include <utility>

namespace ferry::detail {

/// Calls `action` at the end of a scope, however that is left.
template <class Action>
class [[nodiscard]] scope_exit {
 public:
  explicit scope_exit(Action action) noexcept : action_(std::move(action)) {}
  scope_exit(const scope_exit&) = delete;
  scope_exit& operator=(const scope_exit&) = delete;
  ~scope_exit() { action_(); }

 private:
  Action action_;
};

}  // namespace ferry::detail
