// Runs the kernel of a graph's loop under a checker.
#pragma once

#include <ferry/detail/base/box.hpp>
#include <ferry/detail/device/cpu_loops.hpp>

#include <cstddef>
#include <type_traits>

namespace ferry::detail {

/// Checks one run of one part. All but `start` may throw `ferry::error`.
class run_checker {
 public:
  virtual void start() = 0;
  virtual void begin_index() = 0;
  virtual void end_index() = 0;
  virtual void finish() = 0;

  std::size_t index[box::max_rank]{};
  bool needs_begin_index = false;
  bool needs_end_index = false;

 protected:
  ~run_checker() = default;
};

/// Tells the checker of each index.
template <class Kernel>
struct checked_kernel {
  template <class... Indices>
  auto operator()(Indices... indices) const {
    if constexpr (std::is_void_v<decltype(kernel(indices...))>) {
      begin(indices...);
      kernel(indices...);
      end();
    } else {
      return value_at(indices...);
    }
  }

  /// It is not inlined, since a reduction would have a copy of it for each of its lanes.
  template <class... Indices>
  [[nodiscard, gnu::noinline, gnu::flatten]] auto value_at(Indices... indices) const {
    begin(indices...);
    auto value = kernel(indices...);
    end();
    return value;
  }

  template <class... Indices>
  void begin(Indices... indices) const {
    std::size_t axis = 0;
    ((checker.index[axis++] = indices), ...);
    if (checker.needs_begin_index) checker.begin_index();
  }

  void end() const {
    if (checker.needs_end_index) [[unlikely]] {
      checker.end_index();
    }
  }

  held_locally<Kernel> kernel;
  run_checker& checker;
};

}  // namespace ferry::detail
