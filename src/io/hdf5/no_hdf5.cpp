// Takes the place of this folder's other sources in a build without HDF5.
#include "io/hdf5/hdf5.hpp"

namespace ferry::detail {

constexpr const char* without_hdf5 =
    "this program's ferry was built without HDF5. Install HDF5's development package and rebuild ferry, or use .npy";

std::unique_ptr<hdf5_dataset> open_hdf5_dataset(const std::string& /*path*/, const std::string& /*name*/,
                                                number_type /*wanted*/) {
  throw file_fault(without_hdf5);
}

std::unique_ptr<hdf5_save> start_hdf5_save(const draft& /*fresh*/, const new_dataset& /*wanted*/) {
  throw file_fault(without_hdf5);
}

}  // namespace ferry::detail
