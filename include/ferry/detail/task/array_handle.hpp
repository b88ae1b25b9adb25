// Arrays as the runtime sees them: untyped, and of three dimensions.
#pragma once

#include <ferry/detail/task/box.hpp>

#include <atomic>
#include <concepts>
#include <cstddef>
#include <utility>

namespace ferry::detail {

/// What the handles of an array share.
class shared_array {
 public:
  shared_array() = default;
  shared_array(const shared_array&) = delete;
  shared_array& operator=(const shared_array&) = delete;
  virtual ~shared_array() = default;

 private:
  friend class array_handle;
  std::atomic<std::size_t> handles_{0};
};

/// Counts itself, as `std::shared_ptr` would, whose header would slow every program's compilation.
class array_handle {
 public:
  array_handle() = default;
  explicit array_handle(shared_array* array) noexcept : array_(array) {
    if (array_ != nullptr) array_->handles_.fetch_add(1, std::memory_order_relaxed);
  }
  array_handle(const array_handle& other) noexcept : array_handle(other.array_) {}
  array_handle(array_handle&& other) noexcept : array_(std::exchange(other.array_, nullptr)) {}
  array_handle& operator=(array_handle other) noexcept {
    std::swap(array_, other.array_);
    return *this;
  }
  ~array_handle() {
    if (array_ != nullptr) release(array_);
  }

  [[nodiscard]] shared_array* get() const noexcept { return array_; }

 private:
  static void release(shared_array* array) noexcept;

  shared_array* array_ = nullptr;
};

struct array_part {
  array_handle array;
  box where;
};

/// One number for each dimension, of any integer types: `i`, `{i, j}` or `{i, j, k}`.
template <std::size_t Rank>
struct coordinates {
  template <std::integral... Numbers>
    requires(sizeof...(Numbers) == Rank)
  coordinates(Numbers... numbers) noexcept : values{static_cast<std::size_t>(numbers)...} {}

  /// With `filler` for the dimensions that it lacks.
  [[nodiscard]] point as_point(std::size_t filler) const noexcept {
    point padded{filler, filler, filler};
    for (std::size_t i = 0; i < Rank; ++i) padded[box_rank - Rank + i] = values[i];
    return padded;
  }

  std::size_t values[Rank];
};

[[noreturn]] void throw_bad_dimension(std::size_t dimension, std::size_t rank);
[[noreturn]] void throw_bad_array_slice(const array_part& of, std::size_t rank, const point& offsets,
                                        const point& counts);

inline box slice_of(const array_part& whole, std::size_t rank, const point& offsets, const point& counts) {
  box part;
  for (std::size_t axis = 0; axis < box_rank; ++axis) {
    const std::size_t extent = whole.where.extent(axis);
    if (offsets[axis] > extent || counts[axis] > extent - offsets[axis])
      throw_bad_array_slice(whole, rank, offsets, counts);
    part.begin[axis] = whole.where.begin[axis] + offsets[axis];
    part.end[axis] = part.begin[axis] + counts[axis];
  }
  return part;
}

}  // namespace ferry::detail
