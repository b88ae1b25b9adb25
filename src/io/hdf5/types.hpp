// Element types as h5py stores them: bool as an enumeration, and a complex number as a record of `r` and `i`.
#pragma once

#include "io/hdf5/library.hpp"

namespace ferry::detail {

hdf5_handle to_hdf5_type(number_type type);

/// Throws `file_fault` unless it is a number.
number_type from_hdf5_type(hid_t type);

}  // namespace ferry::detail
