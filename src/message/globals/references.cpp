#include "message/globals/references.hpp"

#include "base/bits.hpp"

#include <array>
#include <bit>
#include <map>

namespace ferry::detail {
namespace {

/// Goes through a function in the order of its addresses, and knows which registers hold the address of something.
class register_tracker {
  using use = instruction::operand_use;
  using flow = instruction::flow_kind;
  using kind = code_reference::kind;

 public:
  register_tracker(const architecture& isa, const function_code& code) : isa_(isa), code_(code) {}

  function_references run() {
    sweep();
    if (jumps_back_) sweep();  // Now with what the registers hold at the targets of those jumps.
    return std::move(found_);
  }

 private:
  struct pointer {
    std::uintptr_t address = 0;
    bool is_page = false;
    bool is_literal = false;
    bool is_indexed = false;
    bool was_base = false;
  };

  struct registers {
    std::uint32_t known = 0;
    std::array<pointer, 32> values{};
  };

  void sweep() {
    found_ = {};
    now_.known = 0;
    for (std::size_t offset = 0; offset < code_.bytes.size();) {
      const std::uintptr_t address = code_.address + offset;
      if (const auto joined = at_labels_.find(address); joined != at_labels_.end()) merge(now_, joined->second);
      const instruction next = isa_.decode(code_.bytes.subspan(offset), address);
      if (next.size == 0) return;
      offset += next.size;
      const pointer loaded = follow_data(next);
      if (next.flow != flow::next) follow_control(next, address, loaded.address);
    }
  }

  void merge(registers& into, const registers& from) {
    for (std::uint32_t left = from.known; left != 0; left &= left - 1) {
      const int number = std::countr_zero(left);
      const pointer& arriving = from.values[index(number)];
      pointer& present = into.values[index(number)];
      if ((into.known & register_bit(number)) == 0) {
        present = arriving;
      } else if (present.address != arriving.address) {
        escape(arriving);
      }
    }
    into.known |= from.known;
  }

  pointer* held_in(int number) {
    return (now_.known & register_bit(number)) != 0 ? &now_.values[index(number)] : nullptr;
  }

  [[nodiscard]] bool may_be_address(std::uintptr_t literal) const noexcept {
    return code_.lowest_literal != 0 && literal >= code_.lowest_literal && literal < std::uintptr_t{1} << 40U;
  }

  /// An address of 0 if it is not known.
  pointer operand_of(const instruction& next) {
    const bool has_registers = next.base != instruction::no_register || next.index != instruction::no_register;
    pointer* const held = held_in(next.base) != nullptr ? held_in(next.base) : held_in(next.index);
    const bool is_absolute = next.is_literal ? may_be_address(next.displacement) : !has_registers;
    if (is_absolute && (held == nullptr || held->is_literal)) {
      return {next.displacement, next.is_page, next.is_literal && next.use == use::compute, has_registers};
    }
    if (held == nullptr) return {};
    const bool has_both = next.base != instruction::no_register && next.index != instruction::no_register;
    if (has_both && held->is_page) return {};
    if (has_both && held == held_in(next.base) && held_in(next.index) != nullptr) escape(*held_in(next.index));
    pointer sum = *held;
    sum.is_indexed |= has_both;
    sum.is_page = false;
    if (isa_.has_anchors) sum.address += next.displacement;
    if (isa_.has_anchors && next.displacement != 0) sum.was_base = false;
    const bool is_copy = next.use == use::compute && next.displacement == 0 && !has_both;
    if (!is_copy && (isa_.has_anchors || next.use != use::compute)) held->was_base = true;
    return sum;
  }

  /// Returns the address that the instruction computes, or loads from the global offset table.
  pointer follow_data(const instruction& next) {
    pointer result;
    const pointer operand = next.use != use::none ? operand_of(next) : pointer{};
    if (next.use == use::compute) {
      result = operand;
    } else if (operand.address != 0) {
      if (next.use == use::load) result.address = code_.read_slot(operand.address);
      if (result.address == 0) note_access(next.use, operand);
    }
    if (may_be_address(next.stored_literal)) escape({.address = next.stored_literal, .is_literal = true});
    escape_all(next.reads);
    now_.known &= ~(next.writes | register_bit(next.result));
    if (result.address != 0 && next.result != instruction::no_register) {
      now_.known |= register_bit(next.result);
      now_.values[index(next.result)] = result;
    } else if (result.address != 0 && next.flow == flow::next) {
      escape(result);
    }
    return result;
  }

  void note_access(use how, const pointer& operand) {
    kind noted = kind::update;
    if (how != use::update) noted = how == use::load ? kind::load : kind::store;
    found_.references.push_back(
        {.how = noted, .address = operand.address, .is_indexed = operand.is_indexed, .is_literal = operand.is_literal});
  }

  void follow_control(const instruction& next, std::uintptr_t address, std::uintptr_t loaded) {
    const std::uintptr_t destination = next.destination != 0 ? next.destination : loaded;
    const bool is_inside = next.flow != flow::call && destination - code_.address < code_.bytes.size();
    if (next.flow == flow::leave) {
      const std::size_t first = found_.references.size();
      escape_all(isa_.returned);
      for (code_reference& each : std::span(found_.references).subspan(first)) each.is_returned = true;
    } else if (is_inside) {
      if (now_.known != 0) merge(at_labels_[destination], now_);
      jumps_back_ |= now_.known != 0 && destination <= address;
    } else {
      if (destination != 0) found_.references.push_back({kind::call, destination});
      found_.calls_indirectly |= destination == 0;
      // A jump may lead to a case of a switch, or to the cold part of this function, with every register.
      escape_all(next.flow == flow::call ? isa_.arguments : ~std::uint32_t{0}, destination);
    }
    if (next.flow == flow::call) now_.known &= isa_.kept_by_calls;
    const bool is_switch = next.flow == flow::jump && destination == 0;
    if (next.flow == flow::leave || (next.flow == flow::jump && !is_switch)) now_.known = 0;
  }

  void escape_all(std::uint32_t which, std::uintptr_t callee = 0) {
    for (std::uint32_t left = which & now_.known; left != 0; left &= left - 1) {
      const int number = std::countr_zero(left);
      escape(now_.values[index(number)], callee, callee != 0 && number == isa_.first_argument);
    }
  }

  void escape(const pointer& value, std::uintptr_t callee = 0, bool is_first_argument = false) {
    if (value.is_page) return;
    found_.references.push_back(
        {kind::escape, value.address, callee, is_first_argument, value.is_indexed, value.is_literal, value.was_base});
  }

  const architecture& isa_;
  const function_code& code_;
  function_references found_;
  registers now_;
  std::map<std::uintptr_t, registers> at_labels_;
  bool jumps_back_ = false;
};

}  // namespace

function_references find_references(const architecture& isa, const function_code& code) {
  return register_tracker(isa, code).run();
}

}  // namespace ferry::detail
