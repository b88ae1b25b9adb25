#include "message/symbol_names.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace ferry::detail {
namespace {

/// Steps to the outermost scope, past the marks of local, nested, qualified and internal names.
std::string_view outermost_scope(std::string_view mangled) noexcept {
  mangled.remove_prefix(2);
  if (mangled.starts_with("TV") || mangled.starts_with("TI")) mangled.remove_prefix(2);
  return mangled.substr(std::min(mangled.find_first_not_of("ZNKVROL"), mangled.size()));
}

/// Empty if `rest` starts with none.
std::string_view take_identifier(std::string_view& rest) noexcept {
  std::size_t length = 0;
  const char* const start = std::from_chars(rest.data(), rest.data() + rest.size(), length).ptr;
  rest.remove_prefix(static_cast<std::size_t>(start - rest.data()));
  const std::string_view identifier = rest.substr(0, length);
  rest.remove_prefix(identifier.size());
  return identifier;
}

/// Whether a mangled type has a template argument that is a `static` function: `L_Z`, any namespaces, then `L`.
bool names_static_function(std::string_view type) noexcept {
  constexpr std::string_view entity = "L_Z";
  for (std::size_t at = type.find(entity); at != std::string_view::npos; at = type.find(entity, at + 1)) {
    std::string_view rest = type.substr(at + entity.size());
    if (rest.starts_with('N')) rest.remove_prefix(1);
    while (!take_identifier(rest).empty()) {
    }
    if (rest.starts_with('L')) return true;
  }
  return false;
}

bool is_users_plain_name(std::string_view name) noexcept {
  if (name.find("_MOD_") != std::string_view::npos || name.starts_with(".omp")) return true;  // Fortran's; a region.
  // Reserved names, and libraries that are often linked statically.
  constexpr std::array starts{"_",    ".",     "DW.ref.", "libcudart_", "cublas", "cufft",
                              "MPI_", "PMPI_", "H5",      "GOMP_",      "cblas_", "fftw_"};
  const bool is_of_cuda = name.size() > 4 && name.starts_with("cuda") && name[4] >= 'A' && name[4] <= 'Z';
  return !is_of_cuda && !starts_with_any(name, starts);
}

bool only_reads_its_object(std::string_view name) noexcept {
  if (name.starts_with("_ZNKSt")) return true;
  if (!name.starts_with("_ZNSt6vectorI") && !name.starts_with("_ZNSt5dequeI")) return false;
  constexpr std::array accessors{"ixEm", "2atEm", "4dataEv", "5beginEv", "3endEv", "5frontEv", "4backEv"};
  return std::any_of(accessors.begin(), accessors.end(), [name](const char* end) { return name.ends_with(end); });
}

/// A name does not tell a class from a namespace, unless that is unnamed.
bool may_be_member(std::string_view name) noexcept {
  if (!name.starts_with("_ZN")) return name.starts_with("_ZZ");
  std::string_view rest = outermost_scope(name);
  const bool is_in_unnamed_namespace = take_identifier(rest).starts_with("_GLOBAL__N");
  if (rest.starts_with('L')) rest.remove_prefix(1);
  return !is_in_unnamed_namespace || take_identifier(rest).empty() || !rest.starts_with('E');
}

bool takes_only_constants(std::string_view parameters) {
  constexpr std::array<std::string_view, 7> numbers{"bool",          "int",   "unsigned int", "long",
                                                    "unsigned long", "float", "double"};
  const auto is_constant = [&numbers](std::string_view type) {
    if (type.starts_with(' ')) type.remove_prefix(1);
    return type.empty() || type.ends_with(" const&") || type.ends_with(" const*") ||
           std::find(numbers.begin(), numbers.end(), type) != numbers.end();
  };
  int depth = 0;
  std::size_t start = 1;
  for (std::size_t i = 1; i < parameters.size(); ++i) {
    if (parameters[i] == '<' || parameters[i] == '(') ++depth;
    if (parameters[i] == '>' || parameters[i] == ')') --depth;
    if (depth > 0 || (depth == 0 && parameters[i] != ',')) continue;
    if (!is_constant(parameters.substr(start, i - start))) return false;
    start = i + 1;
  }
  return !parameters.empty();
}

}  // namespace

symbol_owner owner_of_symbol(std::string_view name) noexcept {
  if (!name.starts_with("_Z")) return is_users_plain_name(name) ? symbol_owner::user : symbol_owner::tool;
  if (name.starts_with("_ZGV")) return symbol_owner::tool;
  std::string_view rest = outermost_scope(name);
  if (rest.starts_with('S')) return symbol_owner::standard;
  const std::string_view scope = take_identifier(rest);
  if (scope == "__gnu_cxx") return symbol_owner::standard;
  if (scope == "ferry" || scope == "ham") return symbol_owner::ferry;
  constexpr std::array<std::string_view, 5> frameworks{"cudart", "testing", "benchmark", "Catch", "doctest"};
  const bool is_framework = std::find(frameworks.begin(), frameworks.end(), scope) != frameworks.end();
  return is_framework || scope.starts_with("__") ? symbol_owner::tool : symbol_owner::user;
}

bool is_template_instance(std::string_view name) noexcept {
  if (!name.starts_with("_Z")) return false;
  std::string_view rest = outermost_scope(name);
  if (rest.size() > 2 && rest.starts_with('S')) rest.remove_prefix(2);  // An abbreviation, such as that of `std`.
  while (!take_identifier(rest).empty()) {
    if (rest.starts_with('B') || rest.starts_with('L')) rest.remove_prefix(1);
  }
  const bool is_special_member = rest.size() > 2 && !rest.starts_with('E') && rest[2] == 'I';
  return rest.starts_with('I') || rest.starts_with("CI") || is_special_member;
}

bool only_reads_argument(std::string_view name, bool is_first_argument) {
  // A compiler's copy or part of a function may take other arguments than its name says.
  if (!name.starts_with("_Z") || name.find('.') != std::string_view::npos) return false;
  if (is_first_argument && may_be_member(name)) return only_reads_its_object(name);
  if (name.starts_with("_ZNSt4spanIK")) return true;
  return owner_of_symbol(name) == symbol_owner::user && takes_only_constants(parameter_list_of(name));
}

bool overwrites_its_object(std::string_view name) noexcept {
  constexpr std::array members{"E5clearEv", "E5resetE", "E6assignE", "EaSE", "EaSI"};
  const auto is_named = [name](const char* member) { return name.find(member) != std::string_view::npos; };
  return name.starts_with("_ZNSt") && std::any_of(members.begin(), members.end(), is_named);
}

bool synchronises(std::string_view name) noexcept {
  constexpr std::array starts{"pthread_",
                              "sem_",
                              "omp_set_",
                              "_ZNSt5mutex",
                              "_ZNSt11timed_mutex",
                              "_ZNSt12shared_mutex",
                              "_ZNSt15recursive_mutex",
                              "_ZNSt18condition_variable",
                              "_ZNSt10lock_guard",
                              "_ZNSt11scoped_lock",
                              "_ZNSt11shared_lock",
                              "_ZNSt11unique_lock"};
  return starts_with_any(name, starts);
}

bool is_private_to_its_file(std::string_view type) noexcept {
  const bool in_static_function = type.find("ZL") != std::string_view::npos && type.starts_with('Z');
  return type.find("_GLOBAL__N") != std::string_view::npos || in_static_function || names_static_function(type);
}

std::string readable_name(std::string_view name) {
  std::string text(name.substr(0, name.find('.')));  // Compilers number their copies after a dot.
  if (text.starts_with("_Z")) text = demangle(text.c_str());
  for (const std::string_view noise : {"[abi:cxx11]", "(anonymous namespace)::"}) {
    for (std::size_t at = text.find(noise); at != std::string::npos; at = text.find(noise))
      text.erase(at, noise.size());
  }
  return text;
}

std::string parameter_list_of(std::string_view name) {
  const std::string text = readable_name(name);
  const std::size_t end = text.rfind(')');
  if (end == std::string::npos) return {};
  std::size_t start = end;
  for (int depth = 1; depth != 0 && start != 0;) {
    const char letter = text[--start];
    if (letter == ')') ++depth;
    if (letter == '(') --depth;
  }
  return text.substr(start, end + 1 - start);
}

}  // namespace ferry::detail
