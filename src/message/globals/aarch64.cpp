#include "message/globals/instruction.hpp"

namespace ferry::detail {
namespace {

class aarch64_decoder {
  using use = instruction::operand_use;
  using flow = instruction::flow_kind;
  static constexpr int none = instruction::no_register;

 public:
  aarch64_decoder(std::uint32_t word, std::uintptr_t address) : word_(word), address_(address) { found_.size = 4; }

  instruction decode() {
    if (matches(0x1c00'0000, 0x1000'0000)) {
      describe_with_immediate();
    } else if (matches(0x1c00'0000, 0x1400'0000)) {
      describe_branch();
    } else if (matches(0x0a00'0000, 0x0800'0000)) {
      describe_memory();
    } else if (matches(0x0e00'0000, 0x0a00'0000)) {
      describe_with_registers();
    } else {
      describe_vector();
    }
    return found_;
  }

 private:
  [[nodiscard]] bool matches(std::uint32_t mask, std::uint32_t value) const noexcept { return (word_ & mask) == value; }
  [[nodiscard]] std::uint32_t field(unsigned lowest, unsigned width) const noexcept {
    return (word_ >> lowest) & ((1U << width) - 1);
  }
  [[nodiscard]] bool flag(unsigned place) const noexcept { return field(place, 1) != 0; }

  /// Number 31 is the stack pointer or zero, and never the address of a variable.
  [[nodiscard]] int reg(unsigned lowest) const noexcept {
    return field(lowest, 5) == 31 ? none : static_cast<int>(field(lowest, 5));
  }

  void compute(int base, int index, std::uintptr_t displacement) {
    found_.use = use::compute;
    found_.result = reg(0);
    found_.base = base;
    found_.index = index;
    found_.displacement = displacement;
  }

  void go(flow how, unsigned lowest, unsigned width) {
    found_.flow = how;
    found_.destination = address_ + 4 * sign_extended(field(lowest, width), width);
  }

  void describe_with_immediate() {
    if (matches(0x1f00'0000, 0x1000'0000)) {  // adr, adrp
      const std::uintptr_t distance = sign_extended(field(5, 19) << 2U | field(29, 2), 21);
      found_.is_page = flag(31);
      compute(none, none,
              found_.is_page ? (address_ & ~std::uintptr_t{0xfff}) + (distance << 12U) : address_ + distance);
    } else if (matches(0xbf80'0000, 0x9100'0000) && reg(5) != none) {  // add, sub
      const std::uintptr_t amount = std::uintptr_t{field(10, 12)} << (flag(22) ? 12U : 0U);
      compute(reg(5), none, flag(30) ? 0 - amount : amount);
    } else {
      found_.writes = register_bit(reg(0));
    }
  }

  void describe_branch() {
    if (matches(0x7c00'0000, 0x1400'0000)) return go(flag(31) ? flow::call : flow::jump, 0, 26);
    if (matches(0xff00'0000, 0x5400'0000) || matches(0x7e00'0000, 0x3400'0000)) return go(flow::branch, 5, 19);
    if (matches(0x7e00'0000, 0x3600'0000)) return go(flow::branch, 5, 14);
    if (matches(0xfff0'0000, 0xd530'0000)) found_.writes = register_bit(reg(0));  // mrs
    if (!matches(0xfe00'0000, 0xd600'0000)) return;
    found_.reads = register_bit(reg(5));
    found_.flow = flag(21) ? flow::call : flow::jump;
    if (flag(22)) found_.flow = flow::leave;
  }

  void describe_with_registers() {
    if (matches(0xffe0'ffe0, 0xaa00'03e0) && reg(16) != none) return compute(reg(16), none, 0);
    if (matches(0xff00'0000, 0x8b00'0000) && reg(5) != none) return compute(reg(5), reg(16), 0);
    if (matches(0xff00'0000, 0x9b00'0000) && reg(10) != none && !flag(22)) return compute(reg(10), reg(5), 0);  // madd
    const bool is_comparison = reg(0) == none || matches(0x1fe0'0000, 0x1a40'0000);
    if (is_comparison) return;
    found_.reads = register_bit(reg(5)) | register_bit(reg(16));
    found_.writes = register_bit(reg(0));
  }

  /// Only where it touches a general register.
  void describe_vector() {
    const bool is_conversion = matches(0x5f20'fc00, 0x1e20'0000) || matches(0x5f20'0000, 0x1e00'0000);
    const bool is_from_general = is_conversion && (field(17, 2) == 1 || field(16, 3) == 7);
    const bool is_insertion = matches(0xffe0'ec00, 0x4e00'0c00);
    const bool is_extraction = matches(0xbfe0'ec00, 0x0e00'2c00);
    const bool is_scalable_access = matches(0x9e00'0000, 0x8400'0000);
    const bool is_element_count = matches(0xff20'e000, 0x0420'e000);
    if (is_from_general || is_insertion || is_scalable_access) {
      found_.reads = register_bit(reg(5));
    } else if (is_conversion || is_extraction || is_element_count) {
      found_.writes = register_bit(reg(0));
    }
  }

  void describe_memory() {
    const bool is_vector = flag(26);
    std::uint32_t values = is_vector ? 0 : register_bit(reg(0));
    use how = flag(22) ? use::load : use::store;
    if (field(28, 2) == 1) {  // A literal, or an ordered access by an offset.
      found_.writes = values;
      if (flag(24)) found_.reads = register_bit(reg(5));
      return;
    }
    if (field(28, 2) == 2) {  // A pair.
      const unsigned scale = 2 + (is_vector ? field(30, 2) : field(31, 1));
      if (field(23, 2) != 1) found_.displacement = sign_extended(field(15, 7), 7) << scale;
      if (!is_vector) values |= register_bit(reg(10));
    } else if (field(28, 2) == 3) {
      how = describe_single();
    } else if (!is_vector && flag(21)) {  // Compare and swap.
      how = use::update;
    }
    found_.base = reg(5);
    if (found_.base != none) found_.use = how;
    (how == use::store ? found_.reads : found_.writes) = values;
  }

  use describe_single() {
    const bool is_vector = flag(26);
    const unsigned scale = is_vector && flag(23) ? 4 : field(30, 2);
    if (flag(24)) {
      found_.displacement = std::uintptr_t{field(10, 12)} << scale;
    } else if (!flag(21)) {
      if (field(10, 2) != 1) found_.displacement = sign_extended(field(12, 9), 9);
    } else if (field(10, 2) == 2) {
      found_.index = reg(16);
    } else {
      return use::update;
    }
    if (!is_vector && scale == 3 && field(22, 2) == 1) found_.result = reg(0);
    return (is_vector ? flag(22) : field(22, 2) != 0) ? use::load : use::store;
  }

  std::uint32_t word_;
  std::uintptr_t address_;
  instruction found_;
};

instruction decode_aarch64(std::span<const std::uint8_t> code, std::uintptr_t address) {
  if (code.size() < 4) return {};
  std::uint32_t word = 0;
  for (unsigned i = 0; i < 4; ++i) word |= std::uint32_t{code[i]} << (8 * i);
  return aarch64_decoder(word, address).decode();
}

}  // namespace

constinit const architecture aarch64_architecture{.decode = decode_aarch64,
                                                  .first_argument = 0,
                                                  .arguments = 0x0000'01ff,  // With x8, for a large result.
                                                  .returned = 0x0000'0003,
                                                  .kept_by_calls = 0x3ff8'0000,
                                                  .has_anchors = true};

}  // namespace ferry::detail
