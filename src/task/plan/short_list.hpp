#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <utility>

namespace ferry::detail {

/// A list that keeps its first few elements within itself, so that reading it misses the cache no second time.
template <class T, std::uint32_t Few>
class short_list {
 public:
  short_list() = default;
  short_list(const short_list& other) {
    reserve(other.size_);
    size_ = other.size_;
    std::copy(other.begin(), other.end(), begin());
  }
  short_list(short_list&& other) noexcept { *this = std::move(other); }
  short_list& operator=(const short_list&) = delete;
  short_list& operator=(short_list&& other) noexcept {
    many_ = std::move(other.many_);
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, Few);
    few_ = other.few_;
    return *this;
  }
  ~short_list() = default;

  bool operator==(const short_list& other) const { return std::equal(begin(), end(), other.begin(), other.end()); }

  [[nodiscard]] T* begin() noexcept { return many_ ? many_.get() : few_.data(); }
  [[nodiscard]] const T* begin() const noexcept { return many_ ? many_.get() : few_.data(); }
  [[nodiscard]] T* end() noexcept { return begin() + size_; }
  [[nodiscard]] const T* end() const noexcept { return begin() + size_; }
  [[nodiscard]] std::uint32_t size() const noexcept { return size_; }
  [[nodiscard]] std::uint32_t capacity() const noexcept { return capacity_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }

  void reserve(std::uint32_t count) {
    if (count <= capacity_) return;
    auto larger = std::make_unique<T[]>(count);
    std::copy(begin(), end(), larger.get());
    many_ = std::move(larger);
    capacity_ = count;
  }

  void push_back(T added) {
    if (size_ == capacity_) reserve(2 * size_);
    begin()[size_++] = added;
  }

  /// Returns how many there were.
  template <class Predicate>
  std::uint32_t erase_if(const Predicate& is_gone) {
    const std::uint32_t before = size_;
    size_ = static_cast<std::uint32_t>(std::remove_if(begin(), end(), is_gone) - begin());
    return before - size_;
  }

  /// Gives back the memory of a long list.
  void clear() noexcept {
    constexpr std::uint32_t most_kept = 32;
    size_ = 0;
    if (capacity_ <= most_kept) return;
    many_.reset();
    capacity_ = Few;
  }

 private:
  std::unique_ptr<T[]> many_;
  std::uint32_t size_ = 0;
  std::uint32_t capacity_ = Few;
  std::array<T, Few> few_{};
};

}  // namespace ferry::detail
