// Tells whether a variable has changed, and whether another process holds the same value, without knowing its type.
#pragma once

#include "base/time.hpp"
#include "message/globals/program_image.hpp"

#include <cstddef>
#include <cstdint>

namespace ferry::detail {

/// The word at an address that is mapped. Other threads may be writing it, and sanitizers do not see the read.
std::uintptr_t peek_word(std::uintptr_t address) noexcept;

/// Hashes of a variable's bytes, and of the elements of the vectors and strings among them.
struct fingerprint {
  std::uint64_t exact = 0;
  std::uint64_t portable = 0;  ///< Leaves out where things lie on the heap.
  bool has_pointers = false;   ///< To memory that can change while the variable's own bytes do not.
};

/// Keeps the fingerprint of one variable up to date. Not thread-safe.
class variable_reader {
 public:
  explicit variable_reader(const program_symbol& variable) noexcept : variable_(variable) {}

  /// Reads all of it.
  fingerprint read();

  /// The same, unless the variable is large and has used up its budget for reading. Then it looks only at its ends.
  fingerprint read_within_budget();

  /// By all readings so far.
  [[nodiscard]] std::size_t bytes_read() const noexcept { return bytes_read_; }

 private:
  [[nodiscard]] std::uint64_t hash_ends() const noexcept;

  program_symbol variable_;
  fingerprint last_;
  std::uint64_t ends_ = 0;
  bool has_elements_ = true;  ///< On the heap, for all that is known.
  std::size_t cost_ = 0;      ///< Of the last reading, in bytes.
  std::size_t debt_ = 0;      ///< Of earlier readings. Time and calls pay it off.
  std::size_t bytes_read_ = 0;
  time_point last_asked_{};
};

}  // namespace ferry::detail
