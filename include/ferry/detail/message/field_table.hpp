// C++20 can neither bind nor brace-initialise a variable number of fields, so each count has its own text.
#pragma once

#include <cstddef>

namespace ferry::detail {

template <class... Types>
struct type_list {};

inline constexpr std::size_t max_fields = 64;

/// For a count N:
/// - `accepts<T, Extra...>()`: whether `T` can be initialised from N empty braces and then `Extra` values;
/// - `visit(value, f)`: calls `f(type_list<Fields...>{}, fields...)` on a struct of N fields.
template <std::size_t N>
struct field_table;

#define FERRY_LIST_1(m) m(1)
#define FERRY_LIST_2(m) FERRY_LIST_1(m), m(2)
#define FERRY_LIST_3(m) FERRY_LIST_2(m), m(3)
#define FERRY_LIST_4(m) FERRY_LIST_3(m), m(4)
#define FERRY_LIST_5(m) FERRY_LIST_4(m), m(5)
#define FERRY_LIST_6(m) FERRY_LIST_5(m), m(6)
#define FERRY_LIST_7(m) FERRY_LIST_6(m), m(7)
#define FERRY_LIST_8(m) FERRY_LIST_7(m), m(8)
#define FERRY_LIST_9(m) FERRY_LIST_8(m), m(9)
#define FERRY_LIST_10(m) FERRY_LIST_9(m), m(10)
#define FERRY_LIST_11(m) FERRY_LIST_10(m), m(11)
#define FERRY_LIST_12(m) FERRY_LIST_11(m), m(12)
#define FERRY_LIST_13(m) FERRY_LIST_12(m), m(13)
#define FERRY_LIST_14(m) FERRY_LIST_13(m), m(14)
#define FERRY_LIST_15(m) FERRY_LIST_14(m), m(15)
#define FERRY_LIST_16(m) FERRY_LIST_15(m), m(16)
#define FERRY_LIST_17(m) FERRY_LIST_16(m), m(17)
#define FERRY_LIST_18(m) FERRY_LIST_17(m), m(18)
#define FERRY_LIST_19(m) FERRY_LIST_18(m), m(19)
#define FERRY_LIST_20(m) FERRY_LIST_19(m), m(20)
#define FERRY_LIST_21(m) FERRY_LIST_20(m), m(21)
#define FERRY_LIST_22(m) FERRY_LIST_21(m), m(22)
#define FERRY_LIST_23(m) FERRY_LIST_22(m), m(23)
#define FERRY_LIST_24(m) FERRY_LIST_23(m), m(24)
#define FERRY_LIST_25(m) FERRY_LIST_24(m), m(25)
#define FERRY_LIST_26(m) FERRY_LIST_25(m), m(26)
#define FERRY_LIST_27(m) FERRY_LIST_26(m), m(27)
#define FERRY_LIST_28(m) FERRY_LIST_27(m), m(28)
#define FERRY_LIST_29(m) FERRY_LIST_28(m), m(29)
#define FERRY_LIST_30(m) FERRY_LIST_29(m), m(30)
#define FERRY_LIST_31(m) FERRY_LIST_30(m), m(31)
#define FERRY_LIST_32(m) FERRY_LIST_31(m), m(32)
#define FERRY_LIST_33(m) FERRY_LIST_32(m), m(33)
#define FERRY_LIST_34(m) FERRY_LIST_33(m), m(34)
#define FERRY_LIST_35(m) FERRY_LIST_34(m), m(35)
#define FERRY_LIST_36(m) FERRY_LIST_35(m), m(36)
#define FERRY_LIST_37(m) FERRY_LIST_36(m), m(37)
#define FERRY_LIST_38(m) FERRY_LIST_37(m), m(38)
#define FERRY_LIST_39(m) FERRY_LIST_38(m), m(39)
#define FERRY_LIST_40(m) FERRY_LIST_39(m), m(40)
#define FERRY_LIST_41(m) FERRY_LIST_40(m), m(41)
#define FERRY_LIST_42(m) FERRY_LIST_41(m), m(42)
#define FERRY_LIST_43(m) FERRY_LIST_42(m), m(43)
#define FERRY_LIST_44(m) FERRY_LIST_43(m), m(44)
#define FERRY_LIST_45(m) FERRY_LIST_44(m), m(45)
#define FERRY_LIST_46(m) FERRY_LIST_45(m), m(46)
#define FERRY_LIST_47(m) FERRY_LIST_46(m), m(47)
#define FERRY_LIST_48(m) FERRY_LIST_47(m), m(48)
#define FERRY_LIST_49(m) FERRY_LIST_48(m), m(49)
#define FERRY_LIST_50(m) FERRY_LIST_49(m), m(50)
#define FERRY_LIST_51(m) FERRY_LIST_50(m), m(51)
#define FERRY_LIST_52(m) FERRY_LIST_51(m), m(52)
#define FERRY_LIST_53(m) FERRY_LIST_52(m), m(53)
#define FERRY_LIST_54(m) FERRY_LIST_53(m), m(54)
#define FERRY_LIST_55(m) FERRY_LIST_54(m), m(55)
#define FERRY_LIST_56(m) FERRY_LIST_55(m), m(56)
#define FERRY_LIST_57(m) FERRY_LIST_56(m), m(57)
#define FERRY_LIST_58(m) FERRY_LIST_57(m), m(58)
#define FERRY_LIST_59(m) FERRY_LIST_58(m), m(59)
#define FERRY_LIST_60(m) FERRY_LIST_59(m), m(60)
#define FERRY_LIST_61(m) FERRY_LIST_60(m), m(61)
#define FERRY_LIST_62(m) FERRY_LIST_61(m), m(62)
#define FERRY_LIST_63(m) FERRY_LIST_62(m), m(63)
#define FERRY_LIST_64(m) FERRY_LIST_63(m), m(64)

#define FERRY_BRACES(i) \
  {                     \
  }
#define FERRY_NAME(i) field_##i
#define FERRY_TYPE(i) decltype(field_##i)
#define FERRY_FIELDS(n)                                                                    \
  template <>                                                                              \
  struct field_table<n> {                                                                  \
    template <class T, class... Extra>                                                     \
    static constexpr bool accepts() {                                                      \
      return requires { T{FERRY_LIST_##n(FERRY_BRACES), Extra{}...}; };                    \
    }                                                                                      \
    template <class T, class Visitor>                                                      \
    static auto visit(T& value, Visitor visitor) {                                         \
      auto& [FERRY_LIST_##n(FERRY_NAME)] = value;                                          \
      return visitor(type_list<FERRY_LIST_##n(FERRY_TYPE)>{}, FERRY_LIST_##n(FERRY_NAME)); \
    }                                                                                      \
  };

// clang-format off
FERRY_FIELDS(1) FERRY_FIELDS(2) FERRY_FIELDS(3) FERRY_FIELDS(4) FERRY_FIELDS(5) FERRY_FIELDS(6)
FERRY_FIELDS(7) FERRY_FIELDS(8) FERRY_FIELDS(9) FERRY_FIELDS(10) FERRY_FIELDS(11) FERRY_FIELDS(12)
FERRY_FIELDS(13) FERRY_FIELDS(14) FERRY_FIELDS(15) FERRY_FIELDS(16) FERRY_FIELDS(17) FERRY_FIELDS(18)
FERRY_FIELDS(19) FERRY_FIELDS(20) FERRY_FIELDS(21) FERRY_FIELDS(22) FERRY_FIELDS(23) FERRY_FIELDS(24)
FERRY_FIELDS(25) FERRY_FIELDS(26) FERRY_FIELDS(27) FERRY_FIELDS(28) FERRY_FIELDS(29) FERRY_FIELDS(30)
FERRY_FIELDS(31) FERRY_FIELDS(32) FERRY_FIELDS(33) FERRY_FIELDS(34) FERRY_FIELDS(35) FERRY_FIELDS(36)
FERRY_FIELDS(37) FERRY_FIELDS(38) FERRY_FIELDS(39) FERRY_FIELDS(40) FERRY_FIELDS(41) FERRY_FIELDS(42)
FERRY_FIELDS(43) FERRY_FIELDS(44) FERRY_FIELDS(45) FERRY_FIELDS(46) FERRY_FIELDS(47) FERRY_FIELDS(48)
FERRY_FIELDS(49) FERRY_FIELDS(50) FERRY_FIELDS(51) FERRY_FIELDS(52) FERRY_FIELDS(53) FERRY_FIELDS(54)
FERRY_FIELDS(55) FERRY_FIELDS(56) FERRY_FIELDS(57) FERRY_FIELDS(58) FERRY_FIELDS(59) FERRY_FIELDS(60)
FERRY_FIELDS(61) FERRY_FIELDS(62) FERRY_FIELDS(63) FERRY_FIELDS(64)

#undef FERRY_FIELDS
#undef FERRY_TYPE
#undef FERRY_NAME
#undef FERRY_BRACES

}  // namespace ferry::detail
// clang-format on
