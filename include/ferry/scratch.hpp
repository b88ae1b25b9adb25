#pragma once

#include <ferry/range.hpp>

#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

namespace ferry {
namespace detail {

inline constexpr std::size_t max_scratch_alignment = 128;

/// What a pool knows of some scratch memory.
class scratch_block {
 public:
  /// Returns it to its pool.
  virtual void release() noexcept = 0;

  void* data = nullptr;

 protected:
  ~scratch_block() = default;
};

/// On the target that this thread serves. Null for no elements.
scratch_block* take_scratch(long long count, std::size_t element_size);

}  // namespace detail

/// Uninitialised memory where the code runs: on a GPU, device memory. It comes from a pool, so it is cheap to make and
/// drop in every step. It may be destroyed while the kernels that use it are still queued. Move-only.
template <class T>
class scratch {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T>,
                "ferry: scratch memory is not initialised, so its elements must be non-const and trivially copyable.");
  static_assert(alignof(T) <= detail::max_scratch_alignment,
                "ferry: the elements of scratch memory can be aligned to at most 128 bytes. Use a ferry::buffer.");

 public:
  using value_type = T;

  /// Empty.
  scratch() = default;

  /// Throws `ferry::error` for a negative count, or if the target lacks the memory.
  explicit scratch(detail::any_integer count)
      : block_(detail::take_scratch(count.value, sizeof(T))), size_(static_cast<std::size_t>(count.value)) {}

  scratch(scratch&& other) noexcept
      : block_(std::exchange(other.block_, nullptr)), size_(std::exchange(other.size_, 0)) {}

  scratch& operator=(scratch&& other) noexcept {
    scratch taken(std::move(other));
    std::swap(block_, taken.block_);
    std::swap(size_, taken.size_);
    return *this;
  }

  ~scratch() {
    if (block_ != nullptr) block_->release();
  }

  /// The number of elements.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// The elements, which is what a kernel captures. As for a vector, use it only while this lives.
  [[nodiscard]] std::span<T> span() const noexcept {
    return {block_ != nullptr ? static_cast<T*>(block_->data) : nullptr, size_};
  }

 private:
  detail::scratch_block* block_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace ferry
