// How the kernel of a graph's loop sees an array.
#pragma once

#include <ferry/atomic_ref.hpp>
#include <ferry/detail/task/loop/accumulation.hpp>
#include <ferry/detail/task/loop/element_access.hpp>
#include <ferry/kernel.hpp>

#include <concepts>
#include <cstddef>
#include <type_traits>

namespace ferry {

/// Reads an array, and writes it unless `T` is const. It is indexed as the whole array is, though an index of the loop
/// may touch only its footprint.
template <class T, std::size_t Rank = 1>
class view {
  static_assert(Rank >= 1 && Rank <= 6, "ferry: a view has 1 to 6 dimensions.");

 public:
  using element_type = T;
  using value_type = std::remove_cv_t<T>;

  /// Of nothing.
  view() = default;

  /// Adds const.
  template <class Writable>
    requires std::same_as<const Writable, T>
  FERRY_INLINE view(const view<Writable, Rank>& other) noexcept : origin_(other.origin_), layout_(other.layout_) {}

  /// The number of dimensions.
  FERRY_KERNEL static constexpr std::size_t rank() noexcept { return Rank; }

  /// The number of elements of the whole array along one. It does not check its argument.
  [[nodiscard]] FERRY_INLINE std::size_t extent(std::size_t dimension) const noexcept {
    return layout_.extents[dimension];
  }

  /// The number of elements of the whole array.
  [[nodiscard]] FERRY_INLINE std::size_t size() const noexcept {
    std::size_t product = 1;
    for (const std::size_t each : layout_.extents) product *= each;
    return product;
  }

  /// An element.
  template <std::integral... Indices>
  FERRY_INLINE T& operator()(Indices... indices) const {
    static_assert(sizeof...(Indices) == Rank, "ferry: a view takes one index for each of its dimensions.");
    return *layout_.find(origin_, static_cast<std::size_t>(indices)...);
  }

  /// The same in one dimension.
  template <std::integral Index>
  FERRY_INLINE T& operator[](Index index) const {
    return (*this)(index);
  }

 private:
  template <class, std::size_t>
  friend class view;
  friend struct detail::view_access;

  FERRY_INLINE view(T* origin, const detail::view_layout<Rank>& layout) noexcept : origin_(origin), layout_(layout) {}

  T* origin_ = nullptr;
  detail::view_layout<Rank> layout_{};
};

/// Adds to an array, from any number of indices: `a(i) += x` and `a(i) -= x`, where `x` is converted to `T` first.
template <class T, std::size_t Rank = 1>
class accumulator {
  using number = typename detail::part_of_number<T>::type;

  static_assert(std::is_arithmetic_v<number> && !std::is_const_v<T> && (sizeof(number) == 4 || sizeof(number) == 8),
                "ferry: an accumulator adds numbers of 4 or 8 bytes, or complex ones. For a struct, use an array with "
                "one more dimension.");

 public:
  using value_type = T;

  /// An element, which cannot be read.
  class reference {
   public:
    FERRY_INLINE void operator+=(const T& amount) const {
      if (rules_.is_atomic) {
        add_atomically(amount);
      } else if (rules_.owns(element_)) [[likely]] {
        *element_ += amount;
      } else {
        const T passed = amount;  // So that only this branch needs it in memory.
        rules_.contribute(element_, &passed);
      }
    }

    FERRY_INLINE void operator-=(const T& amount) const {
      if constexpr (std::is_integral_v<T>) {
        *this += static_cast<T>(0 - static_cast<std::make_unsigned_t<T>>(amount));
      } else {
        *this += -amount;
      }
    }

    template <class Other>
    void operator=(const Other& /*value*/) const {  // NOLINT(misc-unconventional-assign-operator)
      static_assert(sizeof(Other) == 0, "ferry: an accumulator takes only += and -=. To assign, take a ferry::view.");
    }

    template <class Other>
      requires std::is_arithmetic_v<Other>
    operator Other() const {
      static_assert(sizeof(Other) == 0, "ferry: an accumulator cannot be read. Read the array in a later loop.");
      return {};
    }

   private:
    friend class accumulator;

    FERRY_INLINE reference(T* element, const detail::accumulation_rules& rules) noexcept
        : element_(element), rules_(rules) {}

    FERRY_INLINE void add_atomically(const T& amount) const {
      number* const parts = reinterpret_cast<number*>(element_);
      if constexpr (std::is_same_v<T, number>) {
        atomic_ref<number>(parts[0]).fetch_add(amount);
      } else {
        atomic_ref<number>(parts[0]).fetch_add(amount.real());
        atomic_ref<number>(parts[1]).fetch_add(amount.imag());
      }
    }

    T* element_;
    detail::accumulation_rules rules_;
  };

  /// Of nothing.
  accumulator() = default;

  /// As those of a view.
  FERRY_KERNEL static constexpr std::size_t rank() noexcept { return Rank; }
  [[nodiscard]] FERRY_INLINE std::size_t extent(std::size_t dimension) const noexcept {
    return elements_.extent(dimension);
  }
  [[nodiscard]] FERRY_INLINE std::size_t size() const noexcept { return elements_.size(); }

  template <std::integral... Indices>
  FERRY_INLINE reference operator()(Indices... indices) const {
    return {&elements_(indices...), rules_};
  }

  template <std::integral Index>
  FERRY_INLINE reference operator[](Index index) const {
    return (*this)(index);
  }

 private:
  friend struct detail::view_access;

  FERRY_INLINE accumulator(const view<T, Rank>& elements, const detail::accumulation_rules& rules) noexcept
      : elements_(elements), rules_(rules) {}

  view<T, Rank> elements_;
  detail::accumulation_rules rules_{};
};

namespace detail {

struct view_access {
  template <class T, std::size_t Rank>
  FERRY_INLINE static view<T, Rank> make(T* origin, const view_layout<Rank>& layout) noexcept {
    return {origin, layout};
  }

  template <class T, std::size_t Rank>
  FERRY_INLINE static accumulator<T, Rank> make(const view<T, Rank>& elements,
                                                const accumulation_rules& rules) noexcept {
    return {elements, rules};
  }
};

}  // namespace detail
}  // namespace ferry
