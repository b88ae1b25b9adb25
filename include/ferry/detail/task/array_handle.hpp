// Arrays as the runtime sees them: untyped.
#pragma once

#include <ferry/detail/base/box.hpp>
#include <ferry/detail/base/shared_handle.hpp>

#include <cstddef>
#include <span>

namespace ferry::detail {

/// An array or a slice of one. It points into a handle, which must outlive it.
struct array_part {
  [[nodiscard]] box where() const noexcept { return box(axes); }

  const shared_state* array;
  std::span<const index_interval> axes;
};

[[noreturn]] void throw_bad_array_slice(const array_part& of, std::span<const std::size_t> offsets,
                                        std::span<const std::size_t> counts);
[[noreturn]] void throw_bad_array_range(const array_part& of, std::span<const index_interval> indices);

}  // namespace ferry::detail
