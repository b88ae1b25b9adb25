// Just enough JSON to read a machine profile, since the library depends on nothing.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ferry::detail {

struct json_value {
  enum class type : unsigned char { other, number, string, array, object };

  /// Throws `std::invalid_argument` if this has no such member.
  [[nodiscard]] const json_value& at(std::string_view member, type wanted) const;

  type kind = type::other;
  std::string key;  ///< Its name, if it is a member.
  double number = 0;
  std::string text;
  std::vector<json_value> children;
};

/// Takes UTF-8, or UTF-16 with a byte order mark. Throws `std::invalid_argument`, which says what is wrong and where.
json_value parse_json(std::string_view text);

}  // namespace ferry::detail
