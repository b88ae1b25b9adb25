// What ferry's own kernel code needs of <cmath>, which would slow every program's compilation.
#pragma once

#include <ferry/kernel.hpp>

#if defined(__CUDACC__)
#include <cmath>
#define FERRY_DETAIL_C_FUNCTION(name) ::name
#else
#define FERRY_DETAIL_C_FUNCTION(name) __builtin_##name
#endif

#define FERRY_DETAIL_OVERLOADS(name)                           \
  template <class T, class... More>                            \
  FERRY_KERNEL T name(T first, More... more) noexcept {        \
    if constexpr (sizeof(T) == sizeof(float)) {                \
      return FERRY_DETAIL_C_FUNCTION(name##f)(first, more...); \
    } else {                                                   \
      return FERRY_DETAIL_C_FUNCTION(name)(first, more...);    \
    }                                                          \
  }

/// For `float` and `double`.
namespace ferry::detail::math {

inline constexpr double pi = 3.141592653589793;

FERRY_DETAIL_OVERLOADS(atan2)
FERRY_DETAIL_OVERLOADS(copysign)
FERRY_DETAIL_OVERLOADS(cos)
FERRY_DETAIL_OVERLOADS(exp)
FERRY_DETAIL_OVERLOADS(fabs)
FERRY_DETAIL_OVERLOADS(hypot)
FERRY_DETAIL_OVERLOADS(log)
FERRY_DETAIL_OVERLOADS(sin)
FERRY_DETAIL_OVERLOADS(sqrt)

}  // namespace ferry::detail::math

#undef FERRY_DETAIL_OVERLOADS
#undef FERRY_DETAIL_C_FUNCTION
