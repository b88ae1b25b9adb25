#include "base/text.hpp"

#include <ferry/detail/base/coordinates.hpp>

#include <cxxabi.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <system_error>

namespace ferry::detail {

void report(std::string_view text) { std::fputs(concat("ferry: ", text, "\n").c_str(), stderr); }

std::string describe_bytes(std::size_t bytes) {
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (bytes < 1024) return concat(bytes, " bytes");
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1024; ++unit) amount /= 1024;
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.1f %s", amount, units.at(unit));
  return text.data();
}

std::string describe_errno(int number) { return std::generic_category().message(number); }

std::string describe_exception(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const std::exception& standard) {
    return standard.what();
  } catch (...) {
    return concat("an exception of type ", current_exception_type());
  }
}

std::string demangle(const char* name) {
  const std::unique_ptr<char, void (*)(void*)> text(abi::__cxa_demangle(name, nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : name;
}

std::string current_exception_type() {
  const std::type_info* type = abi::__cxa_current_exception_type();
  return type != nullptr ? demangle(type->name()) : "unknown";
}

std::string as_valid_utf8(std::string_view text, const char* encoding) {
  iconv_t const opened = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(opened) == -1) throw make_error("the C library cannot read ", encoding);
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  constexpr std::string_view replacement = "\uFFFD";
  std::string valid(text.size() * replacement.size(), '\0');
  char* in = const_cast<char*>(text.data());
  char* out = valid.data();
  std::size_t in_left = text.size();
  std::size_t out_left = valid.size();
  while (in_left != 0 && iconv(converter.get(), &in, &in_left, &out, &out_left) == SIZE_MAX) {
    out += replacement.copy(out, out_left);
    out_left -= replacement.size();
    ++in;
    --in_left;
  }
  valid.resize(valid.size() - out_left);
  return valid;
}

bool starts_with_any(std::string_view text, std::span<const char* const> prefixes) noexcept {
  return std::ranges::any_of(prefixes, [text](const char* prefix) { return text.starts_with(prefix); });
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string describe_numbers(std::span<const std::size_t> numbers) {
  std::string text;
  for (const std::size_t each : numbers) text += concat(text.empty() ? "" : ", ", static_cast<std::ptrdiff_t>(each));
  return numbers.size() == 1 ? text : concat("{", text, "}");
}

std::string describe_point(std::size_t rank, const point& numbers) {
  return describe_numbers(std::span(numbers).last(rank));
}

void throw_bad_dimension(std::size_t dimension, std::size_t rank) {
  throw make_error("an array of rank ", rank, " has no dimension ", dimension, ". They count from 0");
}

}  // namespace ferry::detail

namespace ferry {

remote_error::remote_error(const std::string& type_name, const std::string& original_what)
    : error(original_what.empty() ? type_name : type_name + ": " + original_what), type_name_size_(type_name.size()) {}

std::string remote_error::type_name() const { return {what(), type_name_size_}; }

}  // namespace ferry
