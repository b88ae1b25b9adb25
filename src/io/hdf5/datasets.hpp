// Finding a dataset, and what it is like. All of these need an `hdf5_lock`.
#pragma once

#include "io/hdf5/library.hpp"

#include <optional>

namespace ferry::detail {

/// Nothing if the file has no such name. Throws `file_fault` if that is no dataset's.
std::optional<hdf5_handle> find_dataset(hid_t file, const std::string& name, hid_t link_access);

std::vector<std::uint64_t> extents_of_dataset(hid_t dataset);

/// With `H5S_UNLIMITED` for a dimension that can grow without end.
std::vector<std::uint64_t> max_extents_of_dataset(hid_t dataset);

/// All ones unless it has chunks, and at most three dimensions.
point chunk_of_dataset(hid_t dataset);

bool has_attribute(hid_t dataset, const char* name);

/// A box of a dataset, and the same elements row by row in memory.
struct hdf5_selection {
  hdf5_handle in_memory;
  hdf5_handle in_file;
};
hdf5_selection select_box(hid_t dataset, const box& elements);

/// Where its elements start, if they follow each other in its file and have exactly that type.
std::optional<std::uint64_t> offset_of_elements(hid_t dataset, hid_t type);

}  // namespace ferry::detail
