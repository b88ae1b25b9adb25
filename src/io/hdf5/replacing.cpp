#include "io/hdf5/replacing.hpp"

#include "io/hdf5/datasets.hpp"
#include "io/hdf5/encoding.hpp"

#include <algorithm>
#include <functional>

namespace ferry::detail {
namespace {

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

/// Writing through a link would change the dataset under its other name too.
bool is_only_name(hid_t file, const std::string& name) {
  H5G_stat_t found{};
  checked(hdf5().Gget_objinfo(file, name.c_str(), false, &found));
  return found.type == H5G_DATASET && found.nlink == 1;
}

/// Nothing unless its elements are numbers that use all their bits.
std::optional<number_type> plain_type_of(hid_t dataset) try {
  const hdf5_library& h5 = hdf5();
  const hdf5_handle stored(h5.Dget_type(dataset));
  const number_type type = from_hdf5_type(stored);
  if (h5.Tget_size(native_type_of(dataset)) != type.size) return std::nullopt;
  const bool uses_all_bits = type.kind == 'c' || h5.Tget_precision(stored) == std::size_t{8} * type.size;
  return uses_all_bits ? std::optional(type) : std::nullopt;
} catch (const file_fault&) {
  return std::nullopt;
}

bool is_extendable(hid_t dataset) { return max_extents_of_dataset(dataset) != extents_of_dataset(dataset); }

bool has_chunks_for(hid_t dataset, const new_dataset& wanted) {
  return hdf5().Pget_layout(hdf5_handle(hdf5().Dget_create_plist(dataset))) == H5D_CHUNKED &&
         extents_of_dataset(dataset).size() == wanted.extents.size();
}

bool can_take_shape(hid_t dataset, const new_dataset& wanted) {
  const hdf5_handle creation(hdf5().Dget_create_plist(dataset));
  if (hdf5().Pget_layout(creation) == H5D_VIRTUAL || hdf5().Pget_external_count(creation) != 0) return false;
  if (std::ranges::equal(extents_of_dataset(dataset), wanted.extents)) return true;
  return has_chunks_for(dataset, wanted) && is_extendable(dataset) &&
         std::ranges::equal(wanted.extents, max_extents_of_dataset(dataset), std::less_equal<>());
}

/// Returns whether its elements have the array's type.
bool check_encoding(hid_t dataset, const new_dataset& wanted) {
  const std::optional<number_type> type = plain_type_of(dataset);
  const value_encoding encoding = encoding_of(dataset, type.value_or(wanted.type));
  if (encoding.is_packed()) {
    throw file_fault("readers would apply its scale_factor and add_offset to the saved values. Choose another name, ",
                     "or remove those attributes");
  }
  if (encoding.stored != wanted.type && (encoding.has_other_sign || encoding_of(dataset, wanted.type).has_other_sign)) {
    throw file_fault("its attribute _Unsigned does not fit an array of ", numpy_name(wanted.type), ". Save one of ",
                     numpy_name(encoding.stored), ", or choose another name");
  }
  return type && encoding.stored == wanted.type;
}

[[noreturn]] void refuse_to_replace(hid_t dataset, const char* loss) {
  const std::optional<number_type> type = plain_type_of(dataset);
  throw file_fault(loss, ". It holds ", type ? numpy_name(*type) : "another type", " in the shape ",
                   describe_shape(extents_of_dataset(dataset)), ": save an array that fits, or choose another name");
}

/// HDF5 wants no chunk to exceed a dimension's limit, so one that cannot grow must have elements.
bool inherits_chunks(hid_t replaced, const new_dataset& wanted) {
  return has_chunks_for(replaced, wanted) && (wanted.byte_count != 0 || is_extendable(replaced));
}

hdf5_handle create_unnamed(hid_t file, const new_dataset& wanted, hid_t creation, const hsize_t* limits) {
  const std::vector<hsize_t> extents(wanted.extents.begin(), wanted.extents.end());
  const hdf5_handle space(hdf5().Screate_simple(static_cast<int>(extents.size()), extents.data(), limits));
  return hdf5_handle(hdf5().Dcreate_anon(file, to_hdf5_type(wanted.type), space, creation, H5P_DEFAULT));
}

hdf5_handle create_contiguous(hid_t file, const new_dataset& wanted) {
  const hdf5_handle creation = new_properties("DATASET_CREATE");
  checked(hdf5().Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
  checked(hdf5().Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
  return create_unnamed(file, wanted, creation, nullptr);
}

hdf5_handle create_chunked_like(hid_t model, hid_t file, const new_dataset& wanted) {
  const hdf5_library& h5 = hdf5();
  const std::size_t rank = wanted.extents.size();
  const std::vector<std::uint64_t> old_limits = max_extents_of_dataset(model);
  const chunk_shape old_chunk = chunk_of_dataset(model);
  const bool keeps_limits = is_extendable(model);
  std::vector<hsize_t> limits(rank);
  std::vector<hsize_t> chunk(rank);
  for (std::size_t along = 0; along < rank; ++along) {
    limits[along] = std::max<hsize_t>({wanted.extents[along], keeps_limits ? old_limits[along] : 0, 1});
    chunk[along] = std::min<hsize_t>(old_chunk[old_chunk.size() - rank + along], limits[along]);
  }
  const hdf5_handle creation(h5.Dget_create_plist(model));
  checked(h5.Pset_chunk(creation, static_cast<int>(rank), chunk.data()));
  checked(h5.Pset_alloc_time(creation, H5D_ALLOC_TIME_INCR));
  if (plain_type_of(model) != wanted.type) {
    const std::vector<std::byte> zero(wanted.type.size);
    checked(h5.Pset_fill_value(creation, to_hdf5_type(wanted.type), zero.data()));
  }
  return create_unnamed(file, wanted, creation, limits.data());
}

}  // namespace

bool can_keep_dataset(hid_t file, hid_t dataset, const new_dataset& wanted) {
  const bool has_the_type = check_encoding(dataset, wanted);
  if (has_chunks_for(dataset, wanted)) {
    check_filters_are_exact(dataset);
    require_filters(dataset);
  }
  const bool stays_elsewhere = !is_only_name(file, wanted.name);
  if (!stays_elsewhere && has_the_type && can_take_shape(dataset, wanted)) return true;
  if (has_attribute(dataset, "REFERENCE_LIST")) {
    refuse_to_replace(dataset, "it is a dimension scale, and the datasets that refer to it would lose it");
  }
  if (stays_elsewhere) return false;
  if (has_attribute(dataset, "DIMENSION_LIST")) refuse_to_replace(dataset, "it would lose its dimension scales");
  if (is_extendable(dataset) && !has_chunks_for(dataset, wanted)) {
    refuse_to_replace(dataset, "it is extendable, and would become fixed in size");
  }
  return false;
}

/// The old one goes last, or HDF5 would give its place to the new.
void create_dataset(hid_t file, const new_dataset& wanted) {
  const hdf5_library& h5 = hdf5();
  const std::optional<hdf5_handle> replaced = find_dataset(file, wanted.name, within_one_file());
  const hdf5_handle dataset = replaced && inherits_chunks(*replaced, wanted)
                                  ? create_chunked_like(*replaced, file, wanted)
                                  : create_contiguous(file, wanted);
  if (replaced) {
    copy_attributes(*replaced, dataset);
    checked(h5.Ldelete(file, wanted.name.c_str(), H5P_DEFAULT));
  }
  const hdf5_handle link = new_properties("LINK_CREATE");
  checked(h5.Pset_create_intermediate_group(link, 1));
  checked(h5.Pset_char_encoding(link, H5T_CSET_UTF8));
  checked(h5.Olink(dataset, file, wanted.name.c_str(), link, H5P_DEFAULT));
}

}  // namespace ferry::detail
