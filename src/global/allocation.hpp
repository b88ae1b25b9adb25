#pragma once

#include "runtime/process_table.hpp"

#include <ferry/detail/global/view.hpp>

#include <span>
#include <utility>

namespace ferry::detail {

/// Throws unless there are some, and they are distinct, live CPU targets. `whole` is as in "a team".
void check_cpu_targets(const process_table& peers, std::span<const target> chosen, const char* whole);

/// Frees a whole array at the end of a scope.
class scoped_array {
 public:
  explicit scoped_array(global_view whole) noexcept : view_(std::move(whole)) {}
  scoped_array(const scoped_array&) = delete;
  scoped_array& operator=(const scoped_array&) = delete;
  ~scoped_array() { free_global(view_); }

  [[nodiscard]] const global_view& view() const noexcept { return view_; }
  global_view release() noexcept { return std::exchange(view_, {}); }

 private:
  global_view view_;
};

/// An array of the view's extents, in blocks of rows on the same targets.
global_view allocate_like(const global_view& model);

}  // namespace ferry::detail
