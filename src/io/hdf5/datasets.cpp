#include "io/hdf5/datasets.hpp"

#include <algorithm>
#include <array>

namespace ferry::detail {
namespace {

hid_t native_number(number_type type) {
  if (type.kind == 'f') return hdf5().predefined(type.size == 4 ? "H5T_NATIVE_FLOAT_g" : "H5T_NATIVE_DOUBLE_g");
  return hdf5().predefined(concat("H5T_NATIVE_", type.kind == 'u' ? "UINT" : "INT", type.size * 8, "_g"));
}

bool is_boolean(hid_t enumeration) {
  const auto has = [enumeration](const char* name, std::int8_t expected) {
    std::int8_t value = -1;
    return hdf5().Tenum_valueof(enumeration, name, &value) >= 0 && value == expected;
  };
  return hdf5().Tget_size(enumeration) == 1 && hdf5().Tget_nmembers(enumeration) == 2 && has("FALSE", 0) &&
         has("TRUE", 1);
}

number_type as_complex(hid_t record) {
  const auto comes_first = [record](const char* name) { return hdf5().Tget_member_index(record, name) == 0; };
  if (hdf5().Tget_nmembers(record) == 2 && (comes_first("r") || comes_first("re") || comes_first("real"))) {
    const number_type real = from_hdf5_type(hdf5_handle(hdf5().Tget_member_type(record, 0)));
    const number_type imaginary = from_hdf5_type(hdf5_handle(hdf5().Tget_member_type(record, 1)));
    if (real.kind == 'f' && real == imaginary) return {'c', 2 * real.size};
  }
  throw file_fault("its elements are records, of a compound type. Save each field on its own");
}

}  // namespace

hdf5_handle to_hdf5_type(number_type type) {
  const hdf5_library& h5 = hdf5();
  if (type.kind == 'b') {
    hdf5_handle boolean(h5.Tenum_create(native_number({'i', 1})));
    for (const std::int8_t value : {std::int8_t{0}, std::int8_t{1}}) {
      checked(h5.Tenum_insert(boolean, value != 0 ? "TRUE" : "FALSE", &value));
    }
    return boolean;
  }
  if (type.kind != 'c') return hdf5_handle(h5.Tcopy(native_number(type)));
  const number_type part{'f', type.size / 2};
  hdf5_handle record(h5.Tcreate(H5T_COMPOUND, type.size));
  checked(h5.Tinsert(record, "r", 0, native_number(part)));
  checked(h5.Tinsert(record, "i", part.size, native_number(part)));
  return record;
}

number_type from_hdf5_type(hid_t type) {
  const auto size = static_cast<std::uint32_t>(hdf5().Tget_size(type));
  switch (hdf5().Tget_class(type)) {
    case H5T_INTEGER:
      return {hdf5().Tget_sign(type) == H5T_SGN_NONE ? 'u' : 'i', size};
    case H5T_FLOAT:
      return {'f', size};
    case H5T_ENUM:
      return is_boolean(type) ? number_type{'b', 1} : from_hdf5_type(hdf5_handle(hdf5().Tget_super(type)));
    case H5T_COMPOUND:
      return as_complex(type);
    case H5T_STRING:
      throw file_fault("its elements are strings. Name a dataset of numbers");
    default:
      throw file_fault("its element type is no number. Name a dataset of numbers");
  }
}

hdf5_handle native_type_of(hid_t dataset) {
  return hdf5_handle(hdf5().Tget_native_type(hdf5_handle(hdf5().Dget_type(dataset)), H5T_DIR_ASCEND));
}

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

chunk_shape chunk_of_dataset(hid_t dataset) {
  const hdf5_handle creation(hdf5().Dget_create_plist(dataset));
  const std::size_t rank = extents_of_dataset(dataset).size();
  std::array<hsize_t, box::max_rank> stored{};
  if (hdf5().Pget_layout(creation) == H5D_CHUNKED && rank <= stored.size()) {
    checked(hdf5().Pget_chunk(creation, static_cast<int>(rank), std::span(stored).last(rank).data()));
  }
  chunk_shape chunk{};
  std::ranges::transform(stored, chunk.begin(), [](hsize_t each) { return std::max<hsize_t>(each, 1); });
  return chunk;
}

bool has_attribute(hid_t dataset, const char* name) { return checked(hdf5().Aexists(dataset, name)) != 0; }

hdf5_selection select_box(hid_t dataset, const box& elements) {
  const hdf5_library& h5 = hdf5();
  const std::size_t rank = extents_of_dataset(dataset).size();
  if (rank > elements.rank()) throw file_fault("its shape has changed meanwhile. Try again when nothing writes to it");
  std::vector<hsize_t> begin;
  std::vector<hsize_t> counts;
  for (const index_interval& axis : elements.axes().last(rank)) {
    begin.push_back(axis.begin);
    counts.push_back(axis.size());
  }
  hdf5_handle in_file(h5.Dget_space(dataset));
  checked(h5.Sselect_hyperslab(in_file, H5S_SELECT_SET, begin.data(), nullptr, counts.data(), nullptr));
  return {hdf5_handle(h5.Screate_simple(static_cast<int>(rank), counts.data(), nullptr)), std::move(in_file)};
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
