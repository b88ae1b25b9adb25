// What a file says of the array in it, whatever its format.
#pragma once

#include "base/text.hpp"

#include <ferry/detail/base/box.hpp>
#include <ferry/detail/io/array_files.hpp>

#include <array>
#include <span>
#include <stdexcept>
#include <vector>

namespace ferry::detail {

/// A cause, and its remedy, that do not name the file. Whoever knows the file makes a `ferry::error` of it.
class file_fault : public std::runtime_error {
 public:
  template <class... Parts>
  explicit file_fault(const char* start, const Parts&... parts) : runtime_error(concat(start, parts...)) {}
};

/// The extents of a chunk, after a 1 for each dimension that the dataset lacks.
using chunk_shape = std::array<std::size_t, box::max_rank>;
inline constexpr chunk_shape no_chunks{1, 1, 1, 1, 1, 1};

/// How to get at the elements.
struct element_storage {
  std::uint64_t offset = 0;  ///< They follow each other from here on, unless only HDF5 can decode them.
  bool is_swapped = false;   ///< In the other byte order.
  bool is_fortran = false;   ///< The first index runs fastest.
  bool needs_hdf5 = false;
  chunk_shape chunk = no_chunks;  ///< What HDF5 decodes in one piece.
};

struct stored_array {
  number_type type;
  std::vector<std::uint64_t> extents;
  element_storage storage;
};

/// As in "float64".
std::string numpy_name(number_type type);

/// As in "(2, 3)".
std::string describe_shape(const std::vector<std::uint64_t>& extents);

/// Throws `file_fault` unless it has that type and rank, and a file of that size can hold it.
void check_stored_array(const stored_array& found, number_type type, std::size_t rank, std::uint64_t file_size);

/// Makes elements, as they were read, values of this machine.
void make_native(std::span<std::byte> elements, number_type type, bool is_swapped) noexcept;

}  // namespace ferry::detail
