// From the indices of a view to an element, with what a checked run does on the way.
#pragma once

#include <ferry/detail/base/box.hpp>
#include <ferry/kernel.hpp>

#include <cstddef>

namespace ferry::detail {

struct view_access;

/// The entries of an index array that belong to the index at hand.
struct entry_list {
  const std::size_t* first = nullptr;
  std::size_t count = 0;
};

/// Watches one view in a checked run. An access within its window needs no closer look.
class access_checker {
 public:
  /// Returns the element, or a copy of one if the access must not reach the array.
  virtual void* examine(const std::size_t* index) = 0;

  // Along each axis, the window has `count` indices, and starts `below` before `centre`.
  const std::size_t* centre = nullptr;
  std::size_t below[box::max_rank]{};
  std::size_t count[box::max_rank]{};
  const entry_list* rows = nullptr;  ///< If set, the window has only those along its first axis.
  std::size_t last_found = 0;        ///< Among them.

  /// A kernel mostly goes through its entries in their order, so it looks only a little way on.
  bool finds_row(std::size_t row) noexcept {
    constexpr std::size_t few = 8;
    const auto [entries, entry_count] = *rows;
    std::size_t next = last_found;
    for (std::size_t left = entry_count < few ? entry_count : few; left != 0; --left, ++next) {
      if (next >= entry_count) next = 0;
      if (entries[next] != row) continue;
      last_found = next;
      return true;
    }
    return false;
  }

 protected:
  ~access_checker() = default;
};

template <std::size_t Rank>
struct view_layout {
  template <class T, class... Indices>
  FERRY_INLINE T* find(T* origin, Indices... indices) const {
#if !defined(__CUDA_ARCH__)
    if (checker != nullptr && !is_in_window(indices...)) return static_cast<T*>(examine(checker, indices...));
#endif
    std::size_t axis = 0;
    std::size_t position = 0;
    ((position += axis == Rank - 1 ? indices : indices * strides[axis], ++axis), ...);
    return origin + static_cast<std::ptrdiff_t>(position);
  }

  template <class... Indices>
  [[nodiscard, gnu::always_inline]] bool is_in_window(Indices... indices) const noexcept {
    std::size_t axis = 0;
    bool is_in = true;
    ((is_in = is_in && indices < extents[axis] &&
              indices - checker->centre[axis] + checker->below[axis] < checker->count[axis],
      ++axis),
     ...);
    const std::size_t index[] = {indices...};
    return is_in && (checker->rows == nullptr || checker->finds_row(index[0]));
  }

  template <class... Indices>
  [[gnu::always_inline]] static void* examine(access_checker* by, Indices... indices) {
    const std::size_t index[] = {indices...};
    return by->examine(index);
  }

  std::size_t extents[Rank];
  std::size_t strides[Rank];
  access_checker* checker;  ///< A literal null in a run that is not checked, so that the compiler drops the checks.
};

}  // namespace ferry::detail
