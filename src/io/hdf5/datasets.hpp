// Finding a dataset, and what it is like. All of these need an `hdf5_lock`.
#pragma once

#include "io/hdf5/library.hpp"

#include <ferry/detail/base/box.hpp>

#include <optional>

namespace ferry::detail {

/// As h5py stores it: bool as an enumeration, and a complex number as a record of `r` and `i`.
hdf5_handle to_hdf5_type(number_type type);

/// Throws `file_fault` unless it is a number.
number_type from_hdf5_type(hid_t type);

/// That of its elements in this machine's memory.
hdf5_handle native_type_of(hid_t dataset);

/// Nothing if the file has no such name. Throws `file_fault` if that is no dataset's.
std::optional<hdf5_handle> find_dataset(hid_t file, const std::string& name, hid_t link_access);

std::vector<std::uint64_t> extents_of_dataset(hid_t dataset);

/// With `H5S_UNLIMITED` for a dimension that can grow without end.
std::vector<std::uint64_t> max_extents_of_dataset(hid_t dataset);

/// All ones unless it has chunks, and at most six dimensions.
chunk_shape chunk_of_dataset(hid_t dataset);

bool has_attribute(hid_t dataset, const char* name);

/// A box of a dataset, and the same elements row by row in memory.
struct hdf5_selection {
  hdf5_handle in_memory;
  hdf5_handle in_file;
};
hdf5_selection select_box(hid_t dataset, const box& elements);

/// Where its elements start, if they follow each other in its file and have exactly that type.
std::optional<std::uint64_t> offset_of_elements(hid_t dataset, hid_t type);

/// Throws `file_fault` unless this process has all its filters. LZF, which h5py has built in and HDF5 has not, is
/// added.
void require_filters(hid_t dataset);

/// Throws `file_fault` if one of its filters would change the values that are saved through it.
void check_filters_are_exact(hid_t dataset);

}  // namespace ferry::detail
