// What a `group` is on every kind of target.
#pragma once

#include <ferry/detail/device/kernel_site.hpp>
#include <ferry/kernel.hpp>

#include <cstddef>
#include <cstdint>

namespace ferry::detail {

struct emulated_thread;

/// A group gets this much more than it may ask for, so that a program need not count the gaps between its arrays.
inline constexpr std::size_t group_scratch_slack = 128;

constexpr std::size_t with_slack(std::size_t scratch_bytes) noexcept {
  return scratch_bytes == 0 ? 0 : scratch_bytes + group_scratch_slack;
}

struct group_state {
  [[nodiscard]] FERRY_KERNEL std::size_t gap_for(std::size_t alignment) const noexcept {
    return (0 - reinterpret_cast<std::uintptr_t>(next)) % alignment;
  }

  [[nodiscard]] FERRY_KERNEL bool has_room(std::size_t count, std::size_t size, std::size_t alignment) const noexcept {
    return count <= bytes_left / size && gap_for(alignment) + count * size <= bytes_left + slack_left;
  }

  FERRY_KERNEL void* take(std::size_t bytes, std::size_t alignment) noexcept {
    const std::size_t gap = gap_for(alignment);
    const std::size_t from_slack = gap < slack_left ? gap : slack_left;
    slack_left -= from_slack;
    bytes_left -= bytes + gap - from_slack;
    next += gap + bytes;
    return next - bytes;
  }

  std::size_t index;
  std::byte* next;  ///< In its scratch memory.
  std::size_t bytes_left;
  emulated_thread* emulated = nullptr;
  std::size_t slack_left = group_scratch_slack;
};

template <class Function>
struct ignores_index {
  FERRY_KERNEL void operator()(std::size_t /*index*/) const { function(); }

  const Function& function;
};

[[noreturn]] void throw_group_scratch_overrun(std::size_t count, std::size_t element_size, std::size_t bytes_left);

/// On the GPU that this thread serves.
[[noreturn]] void throw_too_much_group_scratch(const kernel_site& site, std::size_t bytes, std::size_t most);

}  // namespace ferry::detail
