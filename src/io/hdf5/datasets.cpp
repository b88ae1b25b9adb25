#include "io/hdf5/datasets.hpp"

#include <algorithm>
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

std::vector<std::uint64_t> max_extents_of_dataset(hid_t dataset) {
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  const hdf5_handle space(hdf5().Dget_space(dataset));
  const int rank = checked(hdf5().Sget_simple_extent_dims(space, nullptr, extents.data()));
  return {extents.begin(), extents.begin() + rank};
}

point chunk_of_dataset(hid_t dataset) {
  const hdf5_handle creation(hdf5().Dget_create_plist(dataset));
  const std::size_t rank = extents_of_dataset(dataset).size();
  std::array<hsize_t, box_rank> stored{1, 1, 1};
  if (hdf5().Pget_layout(creation) == H5D_CHUNKED && rank <= box_rank) {
    checked(hdf5().Pget_chunk(creation, static_cast<int>(rank), std::span(stored).last(rank).data()));
  }
  point chunk{};
  std::ranges::transform(stored, chunk.begin(), [](hsize_t each) { return std::max<hsize_t>(each, 1); });
  return chunk;
}

bool has_attribute(hid_t dataset, const char* name) { return checked(hdf5().Aexists(dataset, name)) != 0; }

hdf5_selection select_box(hid_t dataset, const box& elements) {
  const hdf5_library& h5 = hdf5();
  const std::size_t rank = extents_of_dataset(dataset).size();
  if (rank > box_rank) throw file_fault("its shape has changed meanwhile. Try again when nothing writes to it");
  const std::array<hsize_t, box_rank> begin{elements.begin[0], elements.begin[1], elements.begin[2]};
  const std::array<hsize_t, box_rank> extents{elements.extent(0), elements.extent(1), elements.extent(2)};
  const hsize_t* const counts = std::span(extents).last(rank).data();
  hdf5_handle in_file(h5.Dget_space(dataset));
  checked(h5.Sselect_hyperslab(in_file, H5S_SELECT_SET, std::span(begin).last(rank).data(), nullptr, counts, nullptr));
  return {hdf5_handle(h5.Screate_simple(static_cast<int>(rank), counts, nullptr)), std::move(in_file)};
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
