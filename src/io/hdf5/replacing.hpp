// What a save does to the dataset that has its name. All of these need an `hdf5_lock`.
#pragma once

#include "io/hdf5/hdf5.hpp"
#include "io/hdf5/library.hpp"

namespace ferry::detail {

/// Whether the dataset can stay, and only take new elements and perhaps another shape. Throws `file_fault` if the save
/// would lose its dimension scales or its room to grow, or if its attributes or filters would change the values.
bool can_keep_dataset(hid_t file, hid_t dataset, const new_dataset& wanted);

/// Makes the dataset, with nothing written to it. It takes over the attributes of one that it replaces, and if the rank
/// is the same, its chunks, its filters and its room to grow. Otherwise it is contiguous, and has its place in the
/// file.
void create_dataset(hid_t file, const new_dataset& wanted);

}  // namespace ferry::detail
