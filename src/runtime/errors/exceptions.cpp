#include "runtime/errors/exceptions.hpp"

#include "base/text.hpp"

#include <ferry/cancellation.hpp>
#include <ferry/detail/message/values.hpp>
#include <ferry/target.hpp>

#include <any>
#include <array>
#include <filesystem>
#include <functional>
#include <future>
#include <ios>
#include <memory>
#include <optional>
#include <regex>
#include <system_error>
#include <variant>

namespace ferry::detail {
namespace {

struct exception_record {
  std::uint8_t known_type = 0;  ///< Its place in `known_types`.
  std::string what;
  std::string type_name;  ///< Of a `remote_error`.
  target lost;
  std::int32_t code = 0;
  std::string category;
  std::array<std::string, 2> paths;
  error_mark mark;
};

/// Gives an exception a mark, and a `what()` that its constructors cannot.
template <class Exception>
class annotated final : public Exception, public error_mark {
 public:
  annotated(const Exception& original, const exception_record& record)
      : Exception(original), error_mark(record.mark), what_(record.what) {}
  [[nodiscard]] const char* what() const noexcept override { return what_.what(); }

 private:
  std::runtime_error what_;  // Copies without throwing.
};

/// Stands in for a user's own category, so that its codes do not pass for those of `errno`.
class foreign_category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "ferry: a category of another process"; }
  [[nodiscard]] std::string message(int code) const override { return concat("error ", code); }
};

std::error_code error_code_of(const exception_record& record) {
  for (const auto* category :
       {&std::generic_category(), &std::system_category(), &std::iostream_category(), &std::future_category()}) {
    if (record.category == category->name()) return {record.code, *category};
  }
  static const foreign_category foreign;
  return {record.code, foreign};
}

/// The constructors that take a code append its message, so take that off first.
std::string without_suffix(const std::string& text, const std::string& suffix) {
  return text.ends_with(suffix) ? text.substr(0, text.size() - suffix.size()) : text;
}

template <class Exception>
Exception construct(const exception_record& record) {
  const std::error_code code = error_code_of(record);
  if constexpr (std::is_same_v<Exception, remote_error>) {
    const std::size_t prefix = std::min(record.what.size(), record.type_name.size() + 2);
    return {record.type_name, record.what.substr(prefix)};
  } else if constexpr (std::is_same_v<Exception, target_lost>) {
    return {record.lost, record.what};
  } else if constexpr (std::is_same_v<Exception, std::filesystem::filesystem_error>) {
    return {"", record.paths[0], record.paths[1], code};
  } else if constexpr (std::is_same_v<Exception, std::ios_base::failure>) {
    return Exception(without_suffix(record.what, ": " + code.message()), code);
  } else if constexpr (std::is_same_v<Exception, std::system_error>) {
    if (record.what == code.message()) return Exception(code);
    return {code, without_suffix(record.what, ": " + code.message())};
  } else if constexpr (std::is_same_v<Exception, std::future_error>) {
    return Exception(static_cast<std::future_errc>(record.code));
  } else if constexpr (std::is_same_v<Exception, std::regex_error>) {
    return Exception(static_cast<std::regex_constants::error_type>(record.code));
  } else if constexpr (std::is_constructible_v<Exception, std::string>) {
    return Exception(record.what);
  } else {
    return Exception();
  }
}

template <class Exception>
std::exception_ptr rebuild(const exception_record& record) {
  const auto exception = construct<Exception>(record);
  if (exception.what() == record.what && !record.mark) return std::make_exception_ptr(exception);
  return std::make_exception_ptr(annotated<Exception>(exception, record));
}

/// Fills in what `Exception` has besides its text, if `thrown` is one.
template <class Exception>
bool record_if_instance(const std::exception& thrown, exception_record& record) {
  const auto* exception = dynamic_cast<const Exception*>(&thrown);
  if (exception == nullptr) return false;
  if constexpr (std::is_same_v<Exception, remote_error>) record.type_name = exception->type_name();
  if constexpr (std::is_same_v<Exception, target_lost>) record.lost = exception->target();
  if constexpr (std::is_same_v<Exception, std::regex_error>) record.code = static_cast<int>(exception->code());
  if constexpr (requires { exception->path1(); }) record.paths = {exception->path1(), exception->path2()};
  if constexpr (requires { exception->code().category(); }) {
    record.code = exception->code().value();
    record.category = exception->code().category().name();
  }
  return true;
}

struct known_type {
  bool (*record)(const std::exception&, exception_record&);
  std::exception_ptr (*rebuild)(const exception_record&);
  const std::type_info* plain;
  const std::type_info* with_annotation;
};

template <class... Exceptions>
constexpr std::array<known_type, sizeof...(Exceptions)> table_of{
    {{record_if_instance<Exceptions>, rebuild<Exceptions>, &typeid(Exceptions), &typeid(annotated<Exceptions>)}...}};

/// Each stands before its bases. `remote_error` is first, so that it is the default.
constexpr auto known_types =
    table_of<remote_error, target_lost, cancelled, error, std::filesystem::filesystem_error, std::ios_base::failure,
             std::system_error, std::regex_error, std::range_error, std::overflow_error, std::underflow_error,
             std::runtime_error, std::future_error, std::invalid_argument, std::domain_error, std::length_error,
             std::out_of_range, std::logic_error, std::bad_array_new_length, std::bad_alloc, std::bad_any_cast,
             std::bad_cast, std::bad_typeid, std::bad_optional_access, std::bad_variant_access, std::bad_function_call,
             std::bad_weak_ptr, std::bad_exception, std::exception>;

/// The library throws some standard types as private subclasses, and `throw_with_nested` wraps any type in one.
bool counts_as(const known_type& known, const std::exception& thrown, const std::string& type_name) {
  if (typeid(thrown) == *known.plain || typeid(thrown) == *known.with_annotation) return true;
  const std::size_t arguments = type_name.find('<');
  return type_name.starts_with("std::") &&
         (arguments == std::string::npos || type_name.compare(arguments + 1, 5, "std::") == 0);
}

exception_record foreign_record(const std::string& type_name, const std::string& what) {
  exception_record record;
  record.type_name = type_name;
  record.what = remote_error(type_name, what).what();
  return record;
}

exception_record record_of(const std::exception& thrown) {
  const std::string type_name = demangle(typeid(thrown).name());
  exception_record record;
  record.what = thrown.what();
  if (const auto* mark = dynamic_cast<const error_mark*>(&thrown)) record.mark = *mark;
  while (!known_types.at(record.known_type).record(thrown, record)) ++record.known_type;
  if (counts_as(known_types.at(record.known_type), thrown, type_name)) return record;
  return foreign_record(type_name, record.what);
}

exception_record record_of(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const std::exception& thrown) {
    return record_of(thrown);
  } catch (const char* text) {
    return foreign_record("const char*", text != nullptr ? text : "");
  } catch (const std::string& text) {
    return foreign_record("std::string", text);
  } catch (...) {
    return foreign_record(current_exception_type(), "");
  }
}

}  // namespace

bool is_cancellation(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const cancelled&) {
    return true;
  } catch (...) {
    return false;
  }
}

error_mark mark_of(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const error_mark& mark) {
    return mark;
  } catch (...) {
    return {};
  }
}

std::exception_ptr with_mark(const std::exception_ptr& exception, error_mark mark) {
  exception_record record = record_of(exception);
  record.mark = mark;
  return known_types.at(record.known_type).rebuild(record);
}

void write_exception(writer& out, const std::exception_ptr& exception) { write_value(out, record_of(exception)); }

std::exception_ptr read_exception(reader& in) {
  const auto record = read_value<exception_record>(in);
  if (record.known_type >= known_types.size()) throw_corrupt("it holds an exception of no known type");
  return known_types.at(record.known_type).rebuild(record);
}

}  // namespace ferry::detail
