#include "io/hdf5/datasets.hpp"
#include "io/hdf5/hdf5.hpp"
#include "io/hdf5/types.hpp"

#include <algorithm>

namespace ferry::detail {
namespace {

/// Reserved with the elements, since HDF5 cannot close a file once it has met a full disk.
constexpr std::uint64_t room_for_structure = std::uint64_t{64} << 10U;

void copy_attribute(hid_t from, const std::string& name, hid_t to) {
  const hdf5_library& h5 = hdf5();
  const hdf5_handle original(h5.Aopen(from, name.c_str(), H5P_DEFAULT));
  const hdf5_handle type(h5.Tcopy(hdf5_handle(h5.Aget_type(original))));
  const hdf5_handle space(h5.Aget_space(original));
  const hdf5_handle copy(h5.Acreate2(to, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT));
  const auto count = static_cast<std::size_t>(checked(h5.Sget_simple_extent_npoints(space)));
  if (count == 0) return;
  std::vector<std::byte> values(count * h5.Tget_size(type));
  checked(h5.Aread(original, type, values.data()));
  checked(h5.Awrite(copy, type, values.data()));
  h5.Dvlen_reclaim(type, space, H5P_DEFAULT, values.data());
}

void copy_attributes(hid_t from, hid_t to) {
  std::vector<std::string> names;
  const auto note_name = [](hid_t, const char* name, const H5A_info_t*, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return 0;
  };
  checked(hdf5().Aiterate2(from, H5_INDEX_NAME, H5_ITER_INC, nullptr, note_name, &names));
  for (const std::string& name : names) copy_attribute(from, name, to);
}

/// Contiguous, with its place in the file settled and nothing written there.
hdf5_handle create_dataset(hid_t file, const new_dataset& wanted, hid_t type) {
  const hdf5_library& h5 = hdf5();
  const std::vector<hsize_t> extents(wanted.extents.begin(), wanted.extents.end());
  const hdf5_handle space(h5.Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr));
  const hdf5_handle link = new_properties("LINK_CREATE");
  checked(h5.Pset_create_intermediate_group(link, 1));
  checked(h5.Pset_char_encoding(link, H5T_CSET_UTF8));
  const hdf5_handle creation = new_properties("DATASET_CREATE");
  checked(h5.Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
  checked(h5.Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
  return hdf5_handle(h5.Dcreate2(file, wanted.name.c_str(), type, space, link, creation, H5P_DEFAULT));
}

std::uint64_t add_dataset(hdf5_handle file, const new_dataset& wanted, const std::optional<hdf5_handle>& replaced) {
  std::optional<std::uint64_t> offset;
  {
    const hdf5_handle type = to_hdf5_type(wanted.type);
    if (replaced) checked(hdf5().Ldelete(file, wanted.name.c_str(), H5P_DEFAULT));
    const hdf5_handle dataset = create_dataset(file, wanted, type);
    if (replaced) copy_attributes(*replaced, dataset);
    offset = offset_of_elements(dataset, type);
  }
  file.close();
  if (!offset && wanted.byte_count != 0) throw file_fault("HDF5 has given the dataset no place. Use another file");
  return offset.value_or(0);
}

/// Where the elements of a dataset start, if new ones can simply take their place.
std::optional<std::uint64_t> reusable_offset(const std::optional<hdf5_handle>& dataset, const new_dataset& wanted) {
  if (!dataset || !std::ranges::equal(extents_of_dataset(*dataset), wanted.extents)) return std::nullopt;
  return offset_of_elements(*dataset, to_hdf5_type(wanted.type));
}

/// Writing in place through a link would change the dataset under its other name too.
bool is_only_name(hid_t file, const std::string& name) {
  H5G_stat_t found{};
  checked(hdf5().Gget_objinfo(file, name.c_str(), false, &found));
  return found.type == H5G_DATASET && found.nlink == 1;
}

void check_is_no_scale(hid_t dataset) {
  if (checked(hdf5().Aexists(dataset, "REFERENCE_LIST")) == 0) return;
  throw file_fault("it is a dimension scale, and the datasets that refer to it would lose it. Choose another name");
}

}  // namespace

std::uint64_t start_hdf5_file(const draft& fresh, const new_dataset& wanted) {
  const hdf5_turn turn;
  const hdf5_library& h5 = hdf5();
  const posix_file& copy = fresh.file();
  const posix_file* const previous = fresh.previous();
  if (previous == nullptr) {
    hdf5_handle file(h5.Fcreate(fresh.path().c_str(), hdf5_library::truncate, H5P_DEFAULT, H5P_DEFAULT));
    copy.reserve(wanted.byte_count + room_for_structure);
    return add_dataset(std::move(file), wanted, std::nullopt);
  }

  // While it is open, HDF5's lock keeps writers out.
  const hdf5_handle original(h5.Fopen(fresh.destination().c_str(), hdf5_library::read_only, H5P_DEFAULT));
  const std::optional<hdf5_handle> replaced = find_dataset(original, wanted.name, within_one_file());
  const std::uint64_t size = previous->stamp().size;
  const std::optional<std::uint64_t> offset = reusable_offset(replaced, wanted);
  if (offset && is_only_name(original, wanted.name)) {
    copy.reserve(size);
    copy.resize(size);
    copy.copy_from(*previous, 0, *offset);
    copy.copy_from(*previous, *offset + wanted.byte_count, size);
    return *offset;
  }
  if (replaced) check_is_no_scale(*replaced);
  copy.reserve(size + wanted.byte_count + room_for_structure);
  copy.copy_from(*previous, 0, size);
  return add_dataset(hdf5_handle(h5.Fopen(fresh.path().c_str(), hdf5_library::read_write, H5P_DEFAULT)), wanted,
                     replaced);
}

}  // namespace ferry::detail
