#pragma once

#include <cstddef>

namespace ferry::detail {

/// A `completion` that is no larger is kept for reuse.
inline constexpr std::size_t pooled_completion_size = 128;

}  // namespace ferry::detail
