#include "io/hdf5/datasets.hpp"

#include <array>

namespace ferry::detail {

/// HDF5 fails when it is asked for a name in a group that is not there, so each step is taken on its own.
std::optional<hdf5_handle> find_dataset(hid_t file, const std::string& name, hid_t link_access) {
  const hdf5_library& h5 = hdf5();
  for (std::size_t end = name.find('/', 1);; end = name.find('/', end + 1)) {
    const std::string start = name.substr(0, end);
    if (checked(h5.Lexists(file, start.c_str(), link_access)) == 0) return std::nullopt;
    hdf5_handle found(h5.Oopen(file, start.c_str(), link_access));
    const H5I_type_t kind = h5.Iget_type(found);
    if (end == std::string::npos) {
      if (kind == H5I_DATASET) return found;
      throw file_fault("that name is a group's or a type's. Name a dataset");
    }
    if (kind != H5I_GROUP) throw file_fault("'", start, "' is not a group. Choose another name");
  }
}

std::vector<std::uint64_t> extents_of_dataset(hid_t dataset) {
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  const hdf5_handle space(hdf5().Dget_space(dataset));
  const int rank = checked(hdf5().Sget_simple_extent_dims(space, extents.data(), nullptr));
  return {extents.begin(), extents.begin() + rank};
}

std::optional<std::uint64_t> offset_of_elements(hid_t dataset, hid_t type) {
  const hdf5_library& h5 = hdf5();
  const bool has_that_type = checked(h5.Tequal(hdf5_handle(h5.Dget_type(dataset)), type)) != 0;
  const bool is_contiguous = h5.Pget_layout(hdf5_handle(h5.Dget_create_plist(dataset))) == H5D_CONTIGUOUS;
  if (!has_that_type || !is_contiguous || h5.Dget_storage_size(dataset) == 0) return std::nullopt;
  const haddr_t offset = h5.Dget_offset(dataset);  // Undefined if the elements are in files of their own.
  return offset != HADDR_UNDEF ? std::optional<std::uint64_t>(offset) : std::nullopt;
}

}  // namespace ferry::detail
