// The header of NumPy's .npy format, versions 1 to 3. It is pure.
#pragma once

#include "io/file/stored_array.hpp"

#include <string>
#include <string_view>

namespace ferry::detail {

/// NumPy itself refuses more than 10,000 bytes by default.
inline constexpr std::size_t max_npy_header_size = std::size_t{1} << 20U;

inline constexpr std::string_view npy_signature = "\x93NUMPY";
inline constexpr std::string_view hdf5_signature = "\x89HDF\r\n\x1a\n";

/// `start` is the file's first `max_npy_header_size` bytes, or all of them. Throws `file_fault`.
stored_array parse_npy_header(std::string_view start);

/// The bytes that NumPy would write, for this machine's byte order.
std::string format_npy_header(number_type type, std::span<const std::size_t> extents);

}  // namespace ferry::detail
