#include "base/text.hpp"

#include <gtest/gtest.h>

namespace {

TEST(valid_utf8, characters_stay_and_each_stray_byte_is_replaced) {
  using ferry::detail::as_valid_utf8;
  EXPECT_EQ(as_valid_utf8(""), "");
  EXPECT_EQ(as_valid_utf8("aé€\U0001F600"), "aé€\U0001F600");
  EXPECT_EQ(as_valid_utf8("caf\xE9 noir"), "caf\uFFFD noir");      // Latin-1.
  EXPECT_EQ(as_valid_utf8("\xE2\x82"), "\uFFFD\uFFFD");            // Cut short.
  EXPECT_EQ(as_valid_utf8("\xC0\x80"), "\uFFFD\uFFFD");            // Longer than it need be.
  EXPECT_EQ(as_valid_utf8("\xED\xA0\x80"), "\uFFFD\uFFFD\uFFFD");  // A surrogate.
}

TEST(valid_utf8, utf16_is_read_in_the_order_of_its_mark) {
  using ferry::detail::as_valid_utf8;
  EXPECT_EQ(as_valid_utf8("\xFF\xFE\xAC\x20", "UTF-16"), "€");
  EXPECT_EQ(as_valid_utf8("\xFE\xFF\x20\xAC", "UTF-16"), "€");
}

}  // namespace
