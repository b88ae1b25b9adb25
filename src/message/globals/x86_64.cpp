#include "message/globals/instruction.hpp"

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace ferry::detail {
namespace {

class x86_decoder {
  using use = instruction::operand_use;
  using flow = instruction::flow_kind;
  static constexpr int none = instruction::no_register;

 public:
  x86_decoder(std::span<const std::uint8_t> code, std::uintptr_t address) : code_(code), address_(address) {}

  instruction decode() {
    read_opcode();
    const char format = operand_format();
    if (format == '?') return {};
    if (format == 'm' || format == 'B' || format == 'Z') read_modrm();
    read_immediate(format);
    if (size_ > code_.size()) return {};
    found_.size = size_;
    if (is_relative_) found_.displacement += address_ + size_;
    if (map_ != 0) {
      describe_extended();
    } else if (has_modrm_) {
      describe_with_modrm();
    } else {
      describe_without_modrm();
    }
    return found_;
  }

 private:
  static constexpr int rax = 0;
  static constexpr int rdx = 2;
  static constexpr int rsi = 6;
  static constexpr int rdi = 7;

  // What follows each opcode: m, a ModRM byte; b, w, z and v, an immediate of 1, 2, up to 4 and up to 8 bytes; B and Z,
  // ModRM and then b or z; d, 4 bytes; q, 8; e, 3. A question mark is not valid in 64-bit code.
  static constexpr std::string_view one_byte_formats =
      "mmmmbz??mmmmbz??mmmmbz??mmmmbz??mmmmbz??mmmmbz??mmmmbz??mmmmbz??"
      "????????????????................???m????zZbB....bbbbbbbbbbbbbbbb"
      "BZ?Bmmmmmmmmmmmm..........?.....qqqq....bz......bbbbbbbbvvvvvvvv"
      "BBw.??BZe.w..b?.mmmm???.mmmmmmmmbbbbbbbbdd?b....?.??..mm......mm";
  static constexpr std::string_view two_byte_formats =
      "mmmm?.....?.?m.?mmmmmmmmmmmmmmmmmmmm????mmmmmmmm......?.????????"
      "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmBBBBmmm.mm??mmmm"
      "ddddddddddddddddmmmmmmmmmmmmmmmm...mBm??...mBmmmmmmmmmmmmmBmmmmm"
      "mmBmBBBm........mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm";
  static_assert(one_byte_formats.size() == 256 && two_byte_formats.size() == 256);

  unsigned next_byte() noexcept { return size_++ < code_.size() ? code_[size_ - 1] : 0U; }

  std::uintptr_t next_signed(unsigned bytes) noexcept {
    std::uint64_t value = 0;
    for (unsigned i = 0; i < bytes; ++i) value |= std::uint64_t{next_byte()} << (8 * i);
    return sign_extended(value, 8 * bytes);
  }

  [[nodiscard]] bool is(std::initializer_list<unsigned> opcodes) const noexcept {
    return std::find(opcodes.begin(), opcodes.end(), opcode_) != opcodes.end();
  }
  [[nodiscard]] bool is_in(unsigned first, unsigned last) const noexcept { return opcode_ >= first && opcode_ <= last; }
  [[nodiscard]] bool is_wide() const noexcept { return (rex_ & 8U) != 0; }
  [[nodiscard]] int extended(unsigned number, unsigned rex_bit) const noexcept {
    return static_cast<int>((number & 7U) | ((rex_ & rex_bit) != 0 ? 8U : 0U));
  }

  void read_opcode() {
    for (opcode_ = next_byte();; opcode_ = next_byte()) {
      if (is_in(0x40, 0x4f)) {
        rex_ = opcode_;
      } else if (opcode_ == 0x66) {
        is_short_ = true;
      } else if (opcode_ == 0xf3) {
        has_f3_ = true;
      } else if (opcode_ == 0x64 || opcode_ == 0x65) {
        is_thread_local_ = true;
      } else if (!is({0xf0, 0xf2, 0x2e, 0x3e, 0x26, 0x36, 0x67})) {
        break;
      }
    }
    if (opcode_ == 0x0f) {
      opcode_ = next_byte();
      map_ = 1;
      if (opcode_ != 0x38 && opcode_ != 0x3a) return;
      map_ = opcode_ == 0x38 ? 2 : 3;
      opcode_ = next_byte();
    } else if (opcode_ == 0xc4 || opcode_ == 0xc5 || opcode_ == 0x62) {
      read_vector_prefix();
    }
  }

  /// VEX and EVEX.
  void read_vector_prefix() {
    const unsigned first = next_byte();
    const bool is_two_bytes = opcode_ == 0xc5;
    const unsigned second = is_two_bytes ? first : next_byte();
    if (opcode_ == 0x62) next_byte();
    map_ = is_two_bytes ? 1 : std::max(first & 7U, 1U);
    rex_ = (~first >> 5U) & (is_two_bytes ? 4U : 7U);
    has_f3_ = (second & 3U) == 2;
    is_vector_ = true;
    opcode_ = next_byte();
  }

  [[nodiscard]] char operand_format() const noexcept {
    if (map_ == 0) return one_byte_formats[opcode_];
    if (map_ != 1) return map_ == 3 ? 'B' : 'm';
    return is_vector_ && two_byte_formats[opcode_] == '?' ? 'm' : two_byte_formats[opcode_];
  }

  void read_modrm() {
    const unsigned modrm = next_byte();
    const unsigned mode = modrm >> 6U;
    has_modrm_ = true;
    group_ = (modrm >> 3U) & 7U;
    reg_ = extended(group_, 4);
    if (mode == 3) {
      rm_ = extended(modrm, 1);
      return;
    }
    const bool has_sib = (modrm & 7U) == 4;
    const unsigned base = has_sib ? next_byte() : modrm;
    constexpr int no_index = 4;
    if (has_sib && extended(base >> 3U, 2) != no_index) found_.index = extended(base >> 3U, 2);
    const bool has_base = mode != 0 || (base & 7U) != 5;
    if (has_base) found_.base = extended(base, 1);
    if (mode != 0 || !has_base) found_.displacement = next_signed(mode == 1 ? 1 : 4);
    is_relative_ = !has_base && !has_sib;
    found_.is_literal = !is_relative_;
  }

  void read_immediate(char format) {
    if (map_ == 0 && (opcode_ == 0xf6 || opcode_ == 0xf7) && group_ < 2) format = opcode_ == 0xf6 ? 'b' : 'z';
    unsigned bytes = 0;
    if (format == 'b' || format == 'B') bytes = 1;
    if (format == 'w') bytes = 2;
    if (format == 'e') bytes = 3;
    if (format == 'd') bytes = 4;
    if (format == 'z' || format == 'Z' || format == 'v') bytes = is_short_ && !is_wide() ? 2 : 4;
    if (format == 'q' || (format == 'v' && is_wide())) bytes = 8;
    if (bytes != 0) immediate_ = next_signed(bytes);
  }

  /// For a ModRM operand that is a general register, or memory.
  void use_operand(use how) {
    if (rm_ == none) return use_memory(how);
    if (how != use::store) found_.reads |= register_bit(rm_);
    if (how != use::load) found_.writes |= register_bit(rm_);
  }

  void use_memory(use how) {
    if (rm_ == none && !is_thread_local_) found_.use = how;
  }

  void compute(int result, int base, int index, std::uintptr_t number) {
    found_.use = use::compute;
    found_.result = result;
    found_.base = base;
    found_.index = index;
    found_.displacement = number;
    found_.is_literal = true;
  }

  void go(flow how) {
    found_.flow = how;
    found_.destination = address_ + size_ + immediate_;
  }

  void describe_without_modrm() {
    if (is_in(0x70, 0x7f) || is_in(0xe0, 0xe3)) return go(flow::branch);
    if (opcode_ == 0xe8) return go(flow::call);
    if (is({0xe9, 0xeb})) return go(flow::jump);
    if (is_in(0xb8, 0xbf)) return compute(extended(opcode_, 1), none, none, immediate_);
    if (opcode_ == 0x05) return compute(rax, rax, none, immediate_);
    if (is({0xc2, 0xc3})) found_.flow = flow::leave;
    if (is_in(0x50, 0x57)) found_.reads = register_bit(extended(opcode_, 1));
    if (is_in(0x58, 0x5f)) found_.writes = register_bit(extended(opcode_, 1));
    if (is_in(0x91, 0x97)) found_.reads = found_.writes = register_bit(rax) | register_bit(extended(opcode_, 1));
    if (is({0xa4, 0xa5, 0xa6, 0xa7, 0xaa, 0xab})) found_.reads = found_.writes = register_bit(rsi) | register_bit(rdi);
    if (opcode_ == 0x99) found_.writes = register_bit(rdx);
    if (is_in(0xa0, 0xa3)) {
      found_.displacement = immediate_;
      found_.is_literal = true;
      use_memory(opcode_ < 0xa2 ? use::load : use::store);
    }
  }

  void describe_with_modrm() {
    if (opcode_ < 0x40) return describe_arithmetic();
    if (is_in(0x88, 0x8b)) return describe_move();
    if (is_in(0x80, 0x83) || is({0xc6, 0xc7})) return describe_with_immediate();
    if (is({0xf6, 0xf7, 0xfe, 0xff})) return describe_unary();
    if (opcode_ == 0x8d) {
      found_.use = use::compute;
      found_.result = reg_;
    } else if (is({0x84, 0x85})) {
      use_memory(use::load);
    } else if (is({0x63, 0x69, 0x6b})) {
      use_operand(use::load);
      found_.writes |= register_bit(reg_);
    } else if (is_in(0xd8, 0xdf)) {  // x87
      const bool stores = (opcode_ & 1U) != 0 && group_ != 0 && group_ != 4 && group_ != 5;
      use_memory(stores ? use::store : use::load);
    } else {
      use_operand(use::update);
      if (is({0x86, 0x87})) found_.reads = found_.writes |= register_bit(reg_);
    }
  }

  void describe_arithmetic() {
    const bool into_reg = (opcode_ & 2U) != 0;
    const bool is_comparison = opcode_ >= 0x38;
    if (is_comparison) return use_memory(use::load);
    if (opcode_ < 4 && rm_ != none) return compute(into_reg ? reg_ : rm_, reg_, rm_, 0);
    if (rm_ == reg_) {  // The idiom for zero.
      found_.writes = register_bit(reg_);
      return;
    }
    use_operand(into_reg ? use::load : use::update);
    found_.reads |= register_bit(reg_);
    if (into_reg) found_.writes |= register_bit(reg_);
  }

  void describe_move() {
    const bool into_reg = (opcode_ & 2U) != 0;
    if (rm_ != none) return compute(into_reg ? reg_ : rm_, into_reg ? rm_ : reg_, none, 0);
    use_memory(into_reg ? use::load : use::store);
    (into_reg ? found_.writes : found_.reads) |= register_bit(reg_);
    if (into_reg && is_wide()) found_.result = reg_;
  }

  void describe_with_immediate() {
    const bool is_move = opcode_ >= 0xc6;
    if (!is_move && group_ == 7) return use_memory(use::load);
    if (rm_ != none && group_ == 0) return compute(rm_, is_move ? none : rm_, none, immediate_);
    use_operand(is_move ? use::store : use::update);
    if (opcode_ == 0xc7) found_.stored_literal = immediate_;
  }

  void describe_unary() {
    if (opcode_ >= 0xfe) {
      use_operand(group_ < 2 ? use::update : use::load);
      if (group_ == 2) found_.flow = flow::call;
      if (group_ == 4) found_.flow = flow::jump;
      return;
    }
    use_operand(group_ == 2 || group_ == 3 ? use::update : use::load);
    if (group_ >= 4) found_.writes = register_bit(rax) | register_bit(rdx);
  }

  void describe_extended() {
    if (map_ == 1 && !is_vector_ && is_in(0x80, 0x8f)) return go(flow::branch);
    if (!has_modrm_) return;
    if (map_ == 1) return describe_two_byte();
    const bool is_narrowing = is_vector_ && has_f3_ && is_in(0x10, 0x35);
    const bool stores_in_map_2 = is_narrowing || is({0x2e, 0x2f, 0x63, 0x8a, 0x8b, 0x8e, 0xa0, 0xa1, 0xa2, 0xa3, 0xf1});
    const bool stores_in_map_3 = is({0x14, 0x15, 0x16, 0x17, 0x19, 0x1b, 0x1d, 0x39, 0x3b});
    use_memory((map_ == 2 ? stores_in_map_2 : stores_in_map_3) ? use::store : use::load);
    if (map_ == 3 && opcode_ == 0x22) found_.reads = register_bit(rm_);
  }

  void describe_two_byte() {
    if (opcode_ == 0x0d || is_in(0x18, 0x1f)) return;  // Hints.
    if (is_in(0x90, 0x9f) || (opcode_ == 0x7e && !has_f3_)) return use_operand(use::store);
    if (is({0x11, 0x13, 0x17, 0x29, 0x2b, 0x7f, 0xc3, 0xd6, 0xe7})) return use_memory(use::store);
    if (is({0xa4, 0xa5, 0xab, 0xac, 0xad, 0xae, 0xb0, 0xb1, 0xb3, 0xba, 0xbb, 0xc0, 0xc1, 0xc7})) {
      return use_operand(use::update);
    }
    use_memory(use::load);
    if (opcode_ == 0x6e) found_.reads = register_bit(rm_);
    if (is_in(0x40, 0x4f) && !is_vector_) {  // A conditional move.
      found_.reads = register_bit(reg_) | register_bit(rm_);
      found_.writes = register_bit(reg_);
    }
    if (is({0x2c, 0x2d, 0x50, 0xaf, 0xb6, 0xb7, 0xb8, 0xbc, 0xbd, 0xbe, 0xbf, 0xc5, 0xd7})) {
      found_.writes = register_bit(reg_);
    }
  }

  std::span<const std::uint8_t> code_;
  std::uintptr_t address_;
  instruction found_;
  std::size_t size_ = 0;
  unsigned map_ = 0;
  unsigned opcode_ = 0;
  unsigned rex_ = 0;
  unsigned group_ = 0;  ///< ModRM's middle field, where it extends the opcode.
  int reg_ = none;
  int rm_ = none;  ///< None if the operand is in memory.
  std::uintptr_t immediate_ = 0;
  bool has_modrm_ = false;
  bool is_short_ = false;
  bool has_f3_ = false;
  bool is_vector_ = false;
  bool is_relative_ = false;
  bool is_thread_local_ = false;
};

instruction decode_x86_64(std::span<const std::uint8_t> code, std::uintptr_t address) {
  return x86_decoder(code, address).decode();
}

}  // namespace

constinit const architecture x86_64_architecture{.decode = decode_x86_64,
                                                 .first_argument = 7,      // rdi
                                                 .arguments = 0x03c6,      // rdi, rsi, rdx, rcx, r8, r9
                                                 .returned = 0x0005,       // rax, rdx
                                                 .kept_by_calls = 0xf038,  // rbx, rsp, rbp, r12 to r15
                                                 .has_anchors = false};

}  // namespace ferry::detail
