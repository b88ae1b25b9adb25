#pragma once

#include <cstddef>
#include <cstdlib>
#include <span>
#include <utility>

namespace ferry::detail {

using bytes_view = std::span<const std::byte>;

/// Every stored message starts at a multiple of this, so that arrays in it can be used where they lie.
inline constexpr std::size_t message_alignment = 16;

/// Heap bytes that are left uninitialised and grow without being copied where the allocator can remap them.
class byte_buffer {
 public:
  /// Of one that holds anything.
  static constexpr std::size_t least_capacity = 64;

  byte_buffer() = default;
  explicit byte_buffer(bytes_view content) { assign(content); }
  byte_buffer(byte_buffer&& other) noexcept { swap(other); }
  byte_buffer& operator=(byte_buffer&& other) noexcept {
    byte_buffer(std::move(other)).swap(*this);
    return *this;
  }
  ~byte_buffer() {
    if (data_ != nullptr) std::free(data_);
  }

  [[nodiscard]] std::byte* data() const noexcept { return data_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }
  [[nodiscard]] bytes_view view() const noexcept { return {data_, size_}; }

  /// Keeps the content. Throws `ferry::error` when memory runs out.
  void resize(std::size_t size) {
    if (size > capacity_) reallocate(size);
    size_ = size;
  }
  void resize_within_capacity(std::size_t size) noexcept { size_ = size; }
  void assign(bytes_view content);

 private:
  void reallocate(std::size_t capacity);
  void swap(byte_buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace ferry::detail
