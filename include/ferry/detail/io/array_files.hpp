// The untyped side of <ferry/files.hpp>.
#pragma once

#include <ferry/complex.hpp>
#include <ferry/detail/global/view.hpp>
#include <ferry/detail/task/task_messages.hpp>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <type_traits>

namespace ferry::detail {

/// An element's type as NumPy names it.
struct number_type {
  bool operator==(const number_type&) const = default;

  char kind = 0;           ///< 'b' for bool, 'i', 'u', 'f' or 'c'.
  std::uint32_t size = 0;  ///< In bytes.
};

template <class T, class Part>
concept complex_of =
    std::is_same_v<T, complex<Part>> || (standard_complex<T> && std::is_same_v<typename T::value_type, Part>);

template <class T>
constexpr number_type number_type_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return {'b', 1};
  } else if constexpr (std::is_enum_v<T>) {
    return number_type_of<std::underlying_type_t<T>>();
  } else if constexpr (std::is_integral_v<T> && machine_word<T>) {
    return {std::is_signed_v<T> ? 'i' : 'u', sizeof(T)};
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    return {'f', sizeof(T)};
  } else if constexpr (complex_of<T, float> || complex_of<T, double>) {
    return {'c', sizeof(T)};
  } else {
    static_assert(never<T>,
                  "ferry: a file holds bool, integers, float, double, or a std::complex of the last two. Keep each "
                  "field of a struct in an array of its own, or along a last dimension.");
    return {};
  }
}

struct array_file {
  std::string path;
  std::optional<std::string> dataset;  ///< For HDF5.
  number_type type;
};

void save_array(const array_file& file, const global_view& array);
completion* start_save(const array_file& file, const global_view& array);
global_view load_array(const array_file& file, std::span<const target> owners, const array_request& wanted);

/// Returns when the save has no more use for the array.
completion* start_save(const array_file& file, const array_part& part);

/// Sets the `extents`, of which the file must have that many.
shared_handle load_array(const array_file& file, graph_holder* graph, std::span<std::size_t> extents);

}  // namespace ferry::detail
