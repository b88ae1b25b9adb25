#pragma once

#include <ferry/kernel.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <type_traits>

namespace ferry {

/// How a task sees a slice of an array, and a target its part of a global array: a strided view with the names of
/// `std::mdspan`. The last index is contiguous. The other strides may differ from one task to the next. A kernel can
/// capture it.
template <class T, std::size_t Rank = 1>
class tile {
  static_assert(Rank >= 1 && Rank <= 6, "ferry: a tile has 1 to 6 dimensions.");

 public:
  using element_type = T;
  using value_type = std::remove_cv_t<T>;
  using index_type = std::size_t;
  using size_type = std::size_t;
  using rank_type = std::size_t;
  using data_handle_type = T*;
  using reference = T&;

  tile() = default;

  /// For calling a task's function on memory of your own. The strides count elements, and the last must be 1.
  FERRY_KERNEL tile(T* data, const std::array<index_type, Rank>& extents,
                    const std::array<index_type, Rank>& strides) noexcept
      : data_(data), extents_(extents), strides_(strides) {}

  /// The same for memory with no gaps.
  FERRY_KERNEL tile(T* data, const std::array<index_type, Rank>& extents) noexcept : data_(data), extents_(extents) {
    strides_[Rank - 1] = 1;
    for (rank_type r = Rank - 1; r != 0; --r) strides_[r - 1] = strides_[r] * extents_[r];
  }

  /// Adds const.
  template <class Writable>
    requires std::same_as<const Writable, T>
  FERRY_KERNEL tile(const tile<Writable, Rank>& other) noexcept
      : data_(other.data_), extents_(other.extents_), strides_(other.strides_) {}

  /// As those of `std::mdspan`. None checks its argument.
  FERRY_KERNEL static constexpr rank_type rank() noexcept { return Rank; }
  [[nodiscard]] FERRY_KERNEL index_type extent(rank_type r) const noexcept { return extents_[r]; }
  [[nodiscard]] FERRY_KERNEL index_type stride(rank_type r) const noexcept { return strides_[r]; }
  [[nodiscard]] FERRY_KERNEL T* data_handle() const noexcept { return data_; }
  [[nodiscard]] FERRY_KERNEL bool empty() const noexcept { return size() == 0; }

  /// The number of elements.
  [[nodiscard]] FERRY_KERNEL size_type size() const noexcept {
    size_type product = 1;
    for (rank_type r = 0; r < Rank; ++r) product *= extents_[r];
    return product;
  }

  /// The elements from its first to its last, with the gaps.
  [[nodiscard]] FERRY_KERNEL size_type required_span_size() const noexcept {
    size_type last = 0;
    for (rank_type r = 0; r < Rank; ++r) last += (extents_[r] - 1) * strides_[r];
    return empty() ? 0 : last + 1;
  }

  /// Whether it has no gaps.
  [[nodiscard]] FERRY_KERNEL bool is_exhaustive() const noexcept { return required_span_size() == size(); }

  /// An element. The indices are not checked.
  template <std::integral... Indices>
    requires(sizeof...(Indices) == Rank)
  FERRY_KERNEL T& operator()(Indices... indices) const noexcept {
    const index_type at[Rank] = {static_cast<index_type>(indices)...};
    index_type offset = at[Rank - 1];
    for (rank_type r = 0; r + 1 < Rank; ++r) offset += at[r] * strides_[r];
    return data_[static_cast<std::ptrdiff_t>(offset)];  // A halo lies at negative indices.
  }

  /// The same in one dimension, and from C++23 in any.
  FERRY_KERNEL T& operator[](index_type i) const noexcept
    requires(Rank == 1)
  {
    return data_[i];
  }

#if defined(__cpp_multidimensional_subscript)
  template <std::integral... Indices>
    requires(sizeof...(Indices) == Rank && Rank > 1)
  FERRY_KERNEL T& operator[](Indices... indices) const noexcept {
    return (*this)(indices...);
  }
#endif

  /// Goes through the elements row by row.
  class iterator {
   public:
    using value_type = std::remove_cv_t<T>;
    using difference_type = std::ptrdiff_t;

    iterator() = default;

    T& operator*() const noexcept { return over_.data_[offset_]; }
    bool operator==(const iterator& other) const noexcept { return at_ == other.at_; }

    iterator& operator++() noexcept {
      rank_type r = Rank - 1;
      for (; ++at_[r] == over_.extents_[r] && r != 0; --r) {
        offset_ -= (at_[r] - 1) * over_.strides_[r];
        at_[r] = 0;
      }
      offset_ += over_.strides_[r];
      return *this;
    }

    iterator operator++(int) noexcept {
      const iterator before = *this;
      ++*this;
      return before;
    }

   private:
    friend class tile;

    iterator(const tile& over, index_type first) noexcept : over_(over), at_{first} {}

    tile over_;
    std::array<index_type, Rank> at_{};
    index_type offset_ = 0;
  };

  /// For a range-based `for` on the CPU.
  [[nodiscard]] iterator begin() const noexcept { return {*this, 0}; }
  [[nodiscard]] iterator end() const noexcept { return {*this, empty() ? 0 : extents_[0]}; }

 private:
  template <class, std::size_t>
  friend class tile;

  T* data_ = nullptr;
  std::array<index_type, Rank> extents_{};
  std::array<index_type, Rank> strides_{};
};

}  // namespace ferry
