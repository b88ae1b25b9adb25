// The functions and objects of the program and of its own libraries, from their symbol tables on disk.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace ferry::detail {

struct program_symbol {
  enum class kind : std::uint8_t {
    function,
    constant,
    variable,  ///< Of the user's, and one that `main` could set.
    other,
  };

  std::uintptr_t address = 0;
  std::size_t size = 0;
  const char* name = "";
  kind what = kind::other;
  bool starts_as_zeros = false;  ///< Its pages come from no file.
  std::uintptr_t guard = 0;      ///< Of a function's static that is initialised when the function first passes it.
};

/// Leaves out libraries of the system, and binaries with no symbol table. Not thread-safe.
class program_image {
 public:
  /// Of the binaries that are loaded now. They stay loaded.
  program_image();
  program_image(const program_image&) = delete;
  program_image& operator=(const program_image&) = delete;
  ~program_image();

  /// In an order that is the same in each process of one program.
  [[nodiscard]] const std::vector<program_symbol>& variables() const noexcept { return variables_; }

  /// The symbol that holds the address, or null.
  const program_symbol* symbol_at(std::uintptr_t address);

  const program_symbol* virtual_table_for(const program_symbol& type_info);

  /// See `function_code`.
  [[nodiscard]] std::uintptr_t lowest_literal(std::uintptr_t code) const noexcept;
  [[nodiscard]] std::uintptr_t read_slot(std::uintptr_t address) const noexcept;

  /// Whether the address lies in a procedure linkage table.
  [[nodiscard]] bool is_stub(std::uintptr_t address) const noexcept;

  /// The name of the function that a slot of the global offset table is for. Empty if it is for none.
  [[nodiscard]] const char* import_at(std::uintptr_t slot) const noexcept;

 private:
  class binary;

  [[nodiscard]] binary* binary_at(std::uintptr_t address) const noexcept;

  std::vector<std::unique_ptr<binary>> binaries_;
  std::vector<program_symbol> variables_;
};

}  // namespace ferry::detail
