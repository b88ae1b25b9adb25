// Finds the variables that a callable's code can reach.
#pragma once

#include "message/globals/program_image.hpp"
#include "message/globals/references.hpp"

#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

namespace ferry::detail {

/// What code may do to a variable, as bits. With none, only a call that it makes on another target uses it.
struct variable_use {
  static constexpr std::uint8_t loads = 1;
  static constexpr std::uint8_t stores = 2;
  static constexpr std::uint8_t escapes = 4;  ///< Its address is passed on, so it may be loaded or stored.
  static constexpr std::uint8_t updates = 8;  ///< In one instruction, as a count is, which gives the code no value.
};

/// By the address of each variable.
using reached_variables = std::map<std::uintptr_t, std::uint8_t>;

struct entry_points {
  std::uintptr_t handler = 0;
  std::vector<std::uintptr_t> functions;      ///< The handler's, then the function pointers that it is given.
  std::vector<std::uintptr_t> virtual_slots;  ///< Offsets in the virtual table of a remote object.
};

/// Not thread-safe. It decodes each function once.
class reach_finder {
 public:
  explicit reach_finder(program_image& image) noexcept : image_(image) {}

  reached_variables find(const entry_points& entries);

 private:
  class walk;

  struct function_summary {
    std::vector<const program_symbol*> called;
    std::vector<const program_symbol*> mentioned;  ///< All else that it uses, but for variables.
    std::map<const program_symbol*, std::uint8_t> variables;
    std::vector<std::uintptr_t> locks;
    bool calls_indirectly = false;
  };

  struct callee {
    const program_symbol* symbol = nullptr;
    const char* name = "";
  };

  const function_summary& summary_of(const program_symbol& function);
  callee callee_at(std::uintptr_t address);
  const program_symbol* subject_of(const code_reference& reference);
  void note_escape(function_summary& summary, const program_symbol& variable, const code_reference& reference,
                   const std::vector<code_reference>& others);

  program_image& image_;
  std::unordered_map<const program_symbol*, function_summary> summaries_;
  std::unordered_map<std::uintptr_t, callee> stubs_;
  std::unordered_map<const program_symbol*, const program_symbol*> virtual_tables_;  ///< By `type_info`.
};

}  // namespace ferry::detail
