// Where an accumulator's additions go.
#pragma once

#include <ferry/kernel.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace ferry::detail {

/// Takes what a part of a loop adds outside its longest run of own elements.
class contribution_sink {
 public:
  virtual void add(void* element, const void* amount) = 0;

 protected:
  ~contribution_sink() = default;
};

struct accumulation_rules {
  [[nodiscard]] FERRY_INLINE bool owns(const void* element) const noexcept {
    return owns_all || reinterpret_cast<std::uintptr_t>(element) - first_owned < owned_bytes;
  }

  FERRY_INLINE void contribute([[maybe_unused]] void* element, [[maybe_unused]] const void* amount) const {
#if !defined(__CUDA_ARCH__)
    sink->add(element, amount);
#endif
  }

  std::uintptr_t first_owned = 0;
  std::size_t owned_bytes = ~std::size_t{0};
  contribution_sink* sink = nullptr;

  // These are literals in a kernel, so that the compiler drops the other ways.
  bool is_atomic = false;
  bool owns_all = false;
};

/// The type of a number, or of the parts of a complex one.
template <class T>
struct part_of_number : std::type_identity<T> {};

template <class T>
  requires requires(const T& number) { number.imag(); }
struct part_of_number<T> : std::type_identity<typename T::value_type> {};

}  // namespace ferry::detail
