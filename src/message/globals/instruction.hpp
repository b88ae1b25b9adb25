// Decodes as much of a machine instruction as it takes to follow addresses through registers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace ferry::detail {

struct instruction {
  enum class flow_kind : std::uint8_t { next, call, jump, branch, leave };

  /// What it does at `base + index + displacement`. `compute` only puts that sum into `result`.
  enum class operand_use : std::uint8_t { none, load, store, update, compute };

  static constexpr int no_register = -1;

  std::size_t size = 0;  ///< 0 if the bytes are no known instruction.
  flow_kind flow = flow_kind::next;
  std::uintptr_t destination = 0;  ///< 0 if it is in a register or in memory.
  operand_use use = operand_use::none;
  int base = no_register;
  int index = no_register;
  std::uintptr_t displacement = 0;
  int result = no_register;  ///< Receives the sum, or the whole word that is loaded.
  bool is_literal = false;   ///< The displacement is a number in the code, and an address only if the code is not PIC.
  bool is_page = false;      ///< The sum is the upper part of an address.
  std::uint32_t reads = 0;   ///< One bit for each general register whose value it passes on in any other way.
  std::uint32_t writes = 0;
  std::uintptr_t stored_literal = 0;
};

struct architecture {
  /// Decodes the start of `code`, which is at `address` when it runs.
  instruction (*decode)(std::span<const std::uint8_t> code, std::uintptr_t address);
  int first_argument;
  std::uint32_t arguments;
  std::uint32_t returned;
  std::uint32_t kept_by_calls;
  bool has_anchors;  ///< Compilers reach several variables by offsets from one register.
};

extern const architecture x86_64_architecture;
extern const architecture aarch64_architecture;

constexpr std::uint32_t register_bit(int number) noexcept {
  return number < 0 ? 0 : std::uint32_t{1} << static_cast<unsigned>(number);
}

/// The lowest `width` bits of `value` as a signed number, to be added to an address.
constexpr std::uintptr_t sign_extended(std::uint64_t value, unsigned width) noexcept {
  const std::uint64_t sign = std::uint64_t{1} << (width - 1);
  return ((value & (2 * sign - 1)) ^ sign) - sign;
}

}  // namespace ferry::detail
