// Names an address by the binary that holds it, so that it survives address-space randomisation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace ferry::detail {

struct module_address {
  std::uint64_t module = 0;  ///< From the binary's build ID or, if it has none, from its content.
  std::uint64_t offset = 0;
  std::string file;  ///< For messages only.
};

// A library that these functions find stays loaded, so its addresses never come to mean something else.
// Both are thread-safe.

/// None if no loaded binary holds `address`.
std::optional<module_address> locate(const void* address);

enum class segment_kind { code, any };

/// Null unless that very binary is loaded here, and has `size` bytes of that kind at that place.
const void* find_address(const module_address& where, std::size_t size, segment_kind kind);

}  // namespace ferry::detail
