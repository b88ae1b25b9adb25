// The parts that find a callable's globals and tell their values apart. tests/mixed/host_state.py has whole jobs.
#include "message/globals/fingerprint.hpp"
#include "message/globals/references.hpp"
#include "message/symbol_names.hpp"

#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <chrono>
#include <string>
#include <utility>
#include <vector>

namespace {

using namespace ferry::detail;
using reference_kind = code_reference::kind;
using reference_list = std::vector<std::pair<reference_kind, std::uintptr_t>>;

constexpr std::uintptr_t code_start = 0x1000;
constexpr std::uintptr_t table_slot = 0x2000;
constexpr std::uintptr_t behind_slot = 0x9000;

reference_list references_in(const architecture& isa, std::span<const std::uint8_t> bytes) {
  const auto read_slot = [](std::uintptr_t address) { return address == table_slot ? behind_slot : 0; };
  reference_list found;
  for (const code_reference& each : find_references(isa, {bytes, code_start, 0, read_slot}).references) {
    if (!each.is_leftover) found.emplace_back(each.how, each.address);
  }
  return found;
}

template <class T>
variable_reader reader_of(const T& value) {
  return variable_reader({.address = reinterpret_cast<std::uintptr_t>(&value), .size = sizeof value});
}

TEST(machine_code, x86_64_follows_an_address_from_its_slot_past_a_return) {
  const std::vector<std::uint8_t> code{0x48, 0x8b, 0x1d, 0xf9, 0x0f, 0x00, 0x00,  // mov rbx, [0x2000]
                                       0x83, 0x3b, 0x00,                          // cmp dword [rbx], 0
                                       0x74, 0x02,                                // je past the return
                                       0x5b,                                      // pop rbx
                                       0xc3,                                      // ret
                                       0xc5, 0xfb, 0x11, 0x03,                    // vmovsd [rbx], xmm0
                                       0x62, 0xf1, 0xfd, 0x48, 0x10, 0x05, 0xe4,
                                       0x1f, 0x00, 0x00,               // vmovupd zmm0, [0x3000]
                                       0xe9, 0xdf, 0x3f, 0x00, 0x00};  // jmp 0x5000
  const reference_list expected{{reference_kind::load, behind_slot},
                                {reference_kind::store, behind_slot},
                                {reference_kind::load, 0x3000},
                                {reference_kind::call, 0x5000}};
  EXPECT_EQ(references_in(x86_64_architecture, code), expected);
}

TEST(machine_code, aarch64_does_not_take_an_anchor_for_a_variable) {
  constexpr std::array<std::uint32_t, 5> code{0xd000'0000,   // adrp x0, 0x3000
                                              0x9100'4000,   // add x0, x0, 16
                                              0xfd40'0400,   // ldr d0, [x0, 8]
                                              0xb900'1001,   // str w1, [x0, 16]
                                              0xd65f'03c0};  // ret
  const reference_list expected{{reference_kind::load, 0x3018}, {reference_kind::store, 0x3020}};
  EXPECT_EQ(references_in(aarch64_architecture, std::bit_cast<std::array<std::uint8_t, 20>>(code)), expected);
}

TEST(machine_code, aarch64_forgets_a_register_that_a_conversion_writes) {
  constexpr std::array<std::uint32_t, 4> code{0xd000'0000,   // adrp x0, 0x3000
                                              0x9100'4000,   // add x0, x0, 16
                                              0x9e79'0000,   // fcvtzu x0, d0
                                              0xfc60'7820};  // ldr d0, [x1, x0, lsl 3]
  EXPECT_EQ(references_in(aarch64_architecture, std::bit_cast<std::array<std::uint8_t, 16>>(code)), reference_list{});
}

TEST(machine_code, a_cut_instruction_is_not_decoded) {
  const std::vector<std::uint8_t> code{0x48, 0xc7, 0x05, 1, 0, 0, 0, 2, 0, 0, 0};  // mov qword [rip + 1], 2
  EXPECT_EQ(x86_64_architecture.decode(code, code_start).size, code.size());
  for (std::size_t size = 0; size < code.size(); ++size) {
    EXPECT_EQ(x86_64_architecture.decode(std::span(code).first(size), code_start).size, 0U);
  }
}

TEST(symbol_names, tell_the_users_from_the_rest) {
  for (const char* name : {"viscosity", "_ZL5table", "_ZZ1fvE5count", "_ZN5fluid5scaleE", "__grid_MOD_n"}) {
    EXPECT_EQ(owner_of_symbol(name), symbol_owner::user) << name;
  }
  for (const char* name :
       {"_ZSt4cout", "_ZN7testing4flagE", "_ZN5ferry6detail4lockE", "__gcov0.f", "cudaMalloc", "_ZGVZ1fvE1x"}) {
    EXPECT_NE(owner_of_symbol(name), symbol_owner::user) << name;
  }
}

TEST(fingerprints, equal_values_in_other_places_are_equal) {
  struct record {
    std::vector<std::string> names{"short", std::string(100, 'x')};
    std::vector<double> values = std::vector<double>(100'000, 1.0);
  };
  const record one;
  record other;
  other.values.reserve(200'000);
  variable_reader reader = reader_of(other);
  const fingerprint before = reader.read();
  EXPECT_EQ(reader_of(one).read().portable, before.portable);
  other.names[1][50] = 'y';
  const fingerprint renamed = reader.read();
  EXPECT_NE(renamed.exact, before.exact);
  EXPECT_NE(renamed.portable, before.portable);
  other.values.back() = 2;
  EXPECT_NE(reader.read().exact, renamed.exact);
}

TEST(fingerprints, a_huge_array_is_not_read_for_each_call) {
  static std::array<double, 1 << 22> huge;
  variable_reader reader = reader_of(huge);
  const fingerprint first = reader.read();
  const auto start = std::chrono::steady_clock::now();
  for (int call = 0; call < 1000; ++call) ASSERT_EQ(reader.read_within_budget().exact, first.exact);
  huge.back() = 1;
  EXPECT_NE(reader.read_within_budget().exact, first.exact);
  const auto earned = static_cast<std::size_t>((std::chrono::steady_clock::now() - start).count() / 20);
  EXPECT_LE(reader.bytes_read(), 5 * sizeof huge + earned);
}

}  // namespace
