// Just enough JSON to read a machine profile, since the library depends on nothing.
#pragma once

#include "base/text.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace ferry::detail {

struct json_value {
  enum class type : unsigned char { other, number, string, array, object };

  /// Throws `std::invalid_argument` if this has no such member.
  [[nodiscard]] const json_value& at(std::string_view member, type wanted) const {
    const auto found = std::ranges::find(children, member, &json_value::key);
    if (found != children.end() && found->kind == wanted) return *found;
    throw std::invalid_argument(concat("it lacks a proper \"", member, "\""));
  }

  type kind = type::other;
  std::string key;  ///< Its name, if it is a member.
  double number = 0;
  std::string text;
  std::vector<json_value> children;
};

class json_parser {
 public:
  /// Takes UTF-8, or UTF-16 with a byte order mark. Throws `std::invalid_argument`, which says what is wrong and where.
  static json_value parse(std::string_view text) {
    const bool is_utf16 = text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF");
    json_parser parser(as_valid_utf8(text, is_utf16 ? "UTF-16" : "UTF-8"));
    parser.take("\uFEFF");  // A byte order mark.
    json_value value = parser.parse_value(0);
    parser.skip_space();
    if (!parser.rest_.empty()) parser.fail("the end");
    return value;
  }

 private:
  explicit json_parser(std::string text) : whole_(std::move(text)) {}

  [[noreturn]] void fail(std::string_view expected) const {
    const auto line = 1 + std::ranges::count(whole_, '\n') - std::ranges::count(rest_, '\n');
    throw std::invalid_argument(concat("expected ", expected, " in line ", line));
  }

  void skip_space() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool take(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) fail(token);
  }

  json_value parse_value(int depth) {
    constexpr int deepest = 32;
    if (depth == deepest) fail("less nesting");
    json_value value;
    if (take("{")) {
      value.kind = json_value::type::object;
      parse_children(value, "}", depth);
    } else if (take("[")) {
      value.kind = json_value::type::array;
      parse_children(value, "]", depth);
    } else if (take("\"")) {
      value.kind = json_value::type::string;
      value.text = parse_rest_of_string();
    } else if (!take("null") && !take("true") && !take("false")) {
      value.kind = json_value::type::number;
      const auto [end, failure] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value.number);
      if (failure != std::errc()) fail("a value");
      rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    }
    return value;
  }

  void parse_children(json_value& parent, std::string_view closer, int depth) {
    while (!take(closer)) {
      std::string key;
      if (parent.kind == json_value::type::object) {
        expect("\"");
        key = parse_rest_of_string();
        expect(":");
      }
      parent.children.push_back(parse_value(depth + 1));
      parent.children.back().key = std::move(key);
      if (!take(",")) return expect(closer);
    }
  }

  char next_in_string() {
    if (rest_.empty()) fail("the end of a string");
    return *std::exchange(rest_, rest_.substr(1)).data();
  }

  std::string parse_rest_of_string() {
    std::string text;
    for (char next = next_in_string(); next != '"'; next = next_in_string()) {
      text += next == '\\' ? parse_escape() : std::string{next};
    }
    return text;
  }

  std::string parse_escape() {
    constexpr std::string_view letters = "\"\\/bfnrt";
    constexpr std::string_view meanings = "\"\\/\b\f\n\r\t";
    const char letter = next_in_string();
    if (letters.find(letter) != std::string_view::npos) return {meanings[letters.find(letter)]};
    const std::string_view digits = rest_.substr(0, 4);
    std::uint16_t unit = 0;
    const char* const end = std::from_chars(digits.data(), digits.data() + digits.size(), unit, 16).ptr;
    if (letter != 'u' || end - digits.data() != 4) fail("an escape");
    rest_.remove_prefix(4);
    // Surrogates are not joined: the text is only ever compared with the names of devices.
    return as_valid_utf8({reinterpret_cast<const char*>(&unit), sizeof(unit)}, "UCS-2");
  }

  const std::string whole_;
  std::string_view rest_ = whole_;
};

}  // namespace ferry::detail
