// HDF5 has no call that gives a contiguous dataset another place, and a new dataset would break the references to the
// old one. So that one address is changed here, by the HDF5 File Format Specification, section IV.A.
#pragma once

#include "io/file/file_edit.hpp"

namespace ferry::detail {

/// Where a dataset's object header has the address of its elements.
struct address_field {
  std::uint64_t block_offset = 0;
  std::size_t block_size = 0;
  std::size_t offset_in_block = 0;
  bool has_checksum = false;
};

/// Nothing unless the dataset is contiguous, with that many bytes, and in a format that is known here. Addresses count
/// from `base`. They and the file's lengths must have 8 bytes.
std::optional<address_field> find_address_field(const file_edit& file, std::uint64_t base, std::uint64_t header_address,
                                                std::uint64_t byte_count);

/// HDF5 must not have the file open.
void set_address(file_edit& file, const address_field& field, std::uint64_t address);

}  // namespace ferry::detail
