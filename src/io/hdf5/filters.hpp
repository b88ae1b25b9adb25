#pragma once

#include "io/hdf5/library.hpp"

namespace ferry::detail {

/// Throws `file_fault` unless this process has every filter of a dataset with these creation properties.
/// LZF, which h5py has built in and HDF5 has not, is added here.
void require_filters(hid_t creation);

/// Throws `file_fault` if one of those filters would change the values that are saved through it.
void check_filters_are_exact(hid_t creation);

}  // namespace ferry::detail
