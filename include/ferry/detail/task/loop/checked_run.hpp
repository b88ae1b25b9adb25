// Runs the kernel of a graph's loop under a checker.
#pragma once

#include <ferry/detail/base/box.hpp>

#include <cstddef>
#include <type_traits>

namespace ferry::detail {

/// Checks one run of one part. `begin_index` and `end_index` are needed only while it `follows_indices`.
/// All but `start` may throw `ferry::error`.
class run_checker {
 public:
  virtual void start() = 0;
  virtual void begin_index() = 0;
  virtual void end_index() = 0;
  virtual void finish() = 0;

  std::size_t index[box::max_rank]{};
  bool follows_indices = false;

 protected:
  ~run_checker() = default;
};

/// Tells the checker of each index. It is not inlined, since its speed does not repay the time to compile it.
template <class Kernel>
struct checked_kernel {
  template <class... Indices>
  [[gnu::noinline]] auto operator()(Indices... indices) const {
    std::size_t axis = 0;
    ((checker.index[axis++] = indices), ...);
    if (checker.follows_indices) checker.begin_index();
    if constexpr (std::is_void_v<decltype(kernel(indices...))>) {
      kernel(indices...);
      if (checker.follows_indices) checker.end_index();
    } else {
      auto value = kernel(indices...);
      if (checker.follows_indices) checker.end_index();
      return value;
    }
  }

  const Kernel& kernel;
  run_checker& checker;
};

}  // namespace ferry::detail
