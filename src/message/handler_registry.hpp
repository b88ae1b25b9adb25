#pragma once

#include <ferry/detail/message/handler.hpp>

#include <string>
#include <vector>

namespace ferry::detail {

/// What a handler is called in every binary that has it. g++ and clang agree on it, on every ISA.
struct portable_name {
  std::string callable;
  std::string signature;
  std::string private_to;  ///< The source file, for a callable that other files cannot see.

  bool operator==(const portable_name&) const = default;
};

portable_name name_of(const handler& entry);

/// The handlers of all loaded binaries. Thread-safe.
class handler_registry {
 public:
  /// One handler for each distinct callable of that name.
  static std::vector<const handler*> find(const portable_name& name);
};

}  // namespace ferry::detail
