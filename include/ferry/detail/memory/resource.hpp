// Buffers as the runtime sees them: untyped, and counted in bytes.
#pragma once

#include <ferry/detail/runtime/request.hpp>
#include <ferry/target.hpp>

#include <cstddef>
#include <cstdint>

namespace ferry::detail {

/// Names something that lives on a target, to any process.
struct resource {
  static constexpr std::uint32_t isa_dependent = 1;   ///< Its bytes mean something else on another ISA.
  static constexpr std::uint32_t large = 2;           ///< Slow to free.
  static constexpr std::uint32_t object = 4;          ///< Not a buffer, but a remote object.
  static constexpr std::uint32_t array_part = 8;      ///< Of a global array.
  static constexpr std::uint32_t made_by_owner = 16;  ///< Code on its own target has its handle.
  static constexpr std::uint32_t reusable = 32;       ///< Its memory may be kept for the next buffer of that size.

  target owner;
  std::uint64_t slot = 0;  ///< 0 for none.
  std::uint32_t generation = 0;
  std::uint32_t flags = 0;

  bool operator==(const resource&) const = default;
};

struct region {
  resource buffer;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

enum class access : std::uint64_t {
  read,
  write,
  hold,          ///< Keeps the resource alive, and orders nothing.
  shared_write,  ///< Of a global array, which calls may write side by side.
};

struct buffer_use {
  region where;
  access how = access::read;
};

/// One side of a copy.
struct endpoint {
  bool is_local = false;
  std::byte* local = nullptr;
  region where;  ///< For a local side: only its size, and its owner if it is a device's memory.
};

inline constexpr std::size_t max_buffer_alignment = 4096;

resource allocate_buffer(target owner, std::size_t count, std::size_t element_size, std::size_t alignment,
                         bool isa_dependent);

/// Frees it after the calls and copies in flight that use it. Does nothing once its runtime has ended.
void release_resource(const resource& what) noexcept;

/// Behind `local()`. Null for a region of no buffer.
std::byte* local_address(const region& where);

[[noreturn]] void throw_bad_slice(std::size_t offset, std::size_t count, std::size_t size);
[[noreturn]] void throw_unequal_copy(std::size_t from_count, std::size_t to_count);

void copy_bytes(const endpoint& from, const endpoint& to);
completion* start_copy(const endpoint& from, const endpoint& to);

}  // namespace ferry::detail
