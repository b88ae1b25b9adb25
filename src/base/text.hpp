// Builds, throws and prints ferry's messages.
#pragma once

#include <ferry/detail/base/coordinates.hpp>
#include <ferry/error.hpp>

#include <exception>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace ferry::detail {

template <class Part>
void append_text(std::string& text, const Part& part) {
  if constexpr (std::is_arithmetic_v<Part>) {
    text += std::to_string(part);
  } else {
    text += part;
  }
}

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  (append_text(text, parts), ...);
  return text;
}

template <class... Parts>
error make_error(const Parts&... parts) {
  return error(concat("ferry: ", parts...));
}

/// Prints one line on standard error, in one piece.
void report(std::string_view text);

/// "1.5 GiB"
std::string describe_bytes(std::size_t bytes);

std::string describe_errno(int number);

/// The `what()` of an exception, or its type if it has none.
std::string describe_exception(const std::exception_ptr& exception);

/// Returns its argument if that is not a mangled name.
std::string demangle(const char* name);

/// The type of the exception that is being handled.
std::string current_exception_type();

/// With U+FFFD in place of each byte that is not part of a character. `encoding` is a name that iconv knows.
std::string as_valid_utf8(std::string_view text, const char* encoding = "UTF-8");

bool starts_with_any(std::string_view text, std::span<const char* const> prefixes) noexcept;

/// What follows the last slash.
std::string_view base_name(std::string_view path);

/// As a program would write them: "7" or "{7, -1}".
std::string describe_numbers(std::span<const std::size_t> numbers);

/// The same for its last `rank`.
std::string describe_point(std::size_t rank, const point& numbers);

}  // namespace ferry::detail
