#pragma once

#include <cstddef>
#include <cstdint>

namespace ferry {

/// The kinds of target.
enum class device : std::uint16_t { cpu, cuda, opencl, emulated };

namespace detail {
/// How many there are. Target IDs depend on their order, so a new kind goes last.
inline constexpr std::size_t device_kinds = 4;
}  // namespace detail

/// "cpu", "cuda", "opencl" or "emulated"
const char* name_of(device kind) noexcept;

/// Whether this build of ferry has the back end for that kind. It starts no driver.
bool is_built_in(device kind) noexcept;

}  // namespace ferry
