// Finds the addresses that the machine code of one function uses, and what it does with them.
#pragma once

#include "message/globals/instruction.hpp"

#include <functional>
#include <vector>

namespace ferry::detail {

struct code_reference {
  enum class kind : std::uint8_t {
    load,
    store,
    update,
    call,    ///< Or a jump out of the function.
    escape,  ///< The address is passed on, to be used in any way.
  };

  kind how;
  std::uintptr_t address;
  std::uintptr_t callee = 0;  ///< That an escaping address is passed to, if that is known.
  bool is_first_argument = false;
  bool is_indexed = false;
  bool is_literal = false;   ///< It may be a mere number.
  bool is_leftover = false;  ///< It has served as a base, and may only happen to be still in a register.
  bool is_returned = false;
};

struct function_references {
  std::vector<code_reference> references;
  bool calls_indirectly = false;
};

struct function_code {
  std::span<const std::uint8_t> bytes;
  std::uintptr_t address = 0;
  std::uintptr_t lowest_literal = 0;  ///< Of the numbers that can be addresses. 0 in position-independent code.

  /// What the loader has put into the slot of the global offset table at that address. 0 if it is no slot.
  std::function<std::uintptr_t(std::uintptr_t)> read_slot;
};

function_references find_references(const architecture& isa, const function_code& code);

}  // namespace ferry::detail
