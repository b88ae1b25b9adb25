#pragma once

#include "message/modules.hpp"

#include <ferry/detail/message/codec.hpp>

#include <cstdint>
#include <string>
#include <typeinfo>

namespace ferry::detail {

/// A function pointer in a form that another process can use.
struct code_address {
  module_address where;
  std::string name;
  std::uint64_t check = 0;  ///< Ties the address to its type, so that a damaged one is never jumped to.
};

/// The code that a message names, each once. Equal lists are one object, which is never destroyed.
struct code_list {
  auto operator<=>(const code_list&) const = default;

  const code_list* rest;
  std::uintptr_t value;  ///< The address of a function, or an offset in a virtual table.
  bool is_virtual_slot;
};

/// Adds to the writer's `codes`. Thread-safe.
void note_code(writer& out, std::uintptr_t value, bool is_virtual_slot);

/// Thread-safe; slow the first time for each function.
code_address describe_code(code_pointer code, const std::type_info& type);

/// Throws `ferry::error` unless the binary that holds the function is loaded here.
const void* require_loaded(const code_address& address);

/// Also checks the address against `type`.
code_pointer resolve_code(const code_address& address, const std::type_info& type);

}  // namespace ferry::detail
