// What the name of a symbol says about whose it is. Names are mangled as in the Itanium C++ ABI, or plain.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ferry::detail {

enum class symbol_owner : std::uint8_t {
  user,
  standard,  ///< The C++ library.
  ferry,
  tool,  ///< The compiler, a sanitizer, a test framework or a well-known library.
};

symbol_owner owner_of_symbol(std::string_view name) noexcept;

/// Whether it is a template or a member of one, and so may hold a user's code.
bool is_template_instance(std::string_view name) noexcept;

/// Whether the function is sure to leave the bytes of an object as they are, if it is called with its address in a
/// register.
bool only_reads_argument(std::string_view name, bool is_first_argument);

/// Whether the function is of the C++ library, and gives its object a value that does not depend on the old one.
bool overwrites_its_object(std::string_view name) noexcept;

/// Whether the function works on a mutex, a condition variable or the like.
bool synchronises(std::string_view name) noexcept;

/// Whether other source files cannot name the type that has this `std::type_info::name`.
bool is_private_to_its_file(std::string_view type) noexcept;

/// As in the source.
std::string readable_name(std::string_view name);

/// "(int, double)". Empty if the name does not say.
std::string parameter_list_of(std::string_view name);

}  // namespace ferry::detail
