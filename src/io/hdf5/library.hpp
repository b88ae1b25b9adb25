// HDF5 is loaded when a program first names a dataset, so that one which does not runs on a machine without it.
#pragma once

#include "io/file/stored_array.hpp"

#define OMPI_SKIP_MPICXX 1
#define MPICH_SKIP_MPICXX 1
#include <hdf5.h>

#include <mutex>

// clang-format off
#define FERRY_HDF5_FUNCTIONS(each)                                                                                    \
  each(Acreate2) each(Aget_space) each(Aget_type) each(Aiterate2) each(Aopen) each(Aread) each(Awrite) each(Dcreate2) \
  each(Dget_create_plist) each(Dget_offset) each(Dget_space) each(Dget_storage_size) each(Dget_type) each(Dread)      \
  each(Dvlen_reclaim) each(Eget_auto2) each(Eset_auto2) each(Ewalk2) each(Fcreate) each(Fopen) each(Idec_ref)         \
  each(Iget_type) each(Ldelete) each(Lexists) each(Lget_name_by_idx) each(Oopen) each(Pcreate) each(Pget_chunk)       \
  each(Pget_filter2) each(Pget_layout) each(Pget_nfilters) each(Pset_alloc_time) each(Pset_char_encoding)             \
  each(Pset_create_intermediate_group) each(Pset_elink_cb) each(Pset_fill_time) each(Screate_simple)                  \
  each(Sget_simple_extent_dims) each(Sget_simple_extent_npoints) each(Sselect_hyperslab) each(Tcopy) each(Tcreate)    \
  each(Tenum_create) each(Tenum_insert) each(Tenum_valueof) each(Tequal) each(Tget_class) each(Tget_member_index)     \
  each(Tget_member_type) each(Tget_native_type) each(Tget_nmembers) each(Tget_sign) each(Tget_size) each(Tget_super)  \
  each(Tinsert) each(Zfilter_avail) each(Zregister) each(allocate_memory) each(free_memory) each(open)                \
  each(Aexists) each(Gget_objinfo) each(Dcreate_anon) each(Dget_chunk_index_type) each(Dset_extent) each(Dwrite)      \
  each(FDregister) each(Fflush) each(Fget_create_plist) each(Fget_free_sections) each(Olink) each(Pget_driver_info)   \
  each(Pget_external_count) each(Pget_file_space_strategy) each(Pget_sizes) each(Pget_userblock) each(Pset_chunk)     \
  each(Pset_driver) each(Pset_fill_value) each(Tget_precision) each(Tis_variable_str)
// clang-format on

namespace ferry::detail {

/// `H5Fopen` is `Fopen`, and so on. Use none of its macros for flags or predefined identifiers: they call the library.
struct hdf5_library {
  static constexpr unsigned read_only = 0;
  static constexpr unsigned read_write = 1;
  static constexpr unsigned truncate = 2;

  // NOLINTBEGIN(bugprone-macro-parentheses)
#define FERRY_DECLARE(name) decltype(&H5##name) name = nullptr;
  // NOLINTEND(bugprone-macro-parentheses)
  FERRY_HDF5_FUNCTIONS(FERRY_DECLARE)
#undef FERRY_DECLARE

  /// The identifier that a variable such as "H5T_NATIVE_INT8_g" holds.
  [[nodiscard]] hid_t predefined(const std::string& variable) const;

  herr_t (*Pset_file_locking)(hid_t, hbool_t, hbool_t) = nullptr;  ///< Null before HDF5 1.10.7.
  void* handle = nullptr;
};

/// Throws `file_fault` if it is missing.
const hdf5_library& hdf5();

/// One thread at a time may be in the library. Meanwhile it prints no errors.
class hdf5_lock {
 public:
  hdf5_lock();
  ~hdf5_lock();

 private:
  std::unique_lock<std::recursive_mutex> lock_;
  H5E_auto2_t printer_ = nullptr;
  void* printer_data_ = nullptr;
  bool restores_printer_;
};

/// For the library's latest error.
[[noreturn]] void throw_hdf5_fault();

template <class Result>
Result checked(Result result) {
  if (static_cast<std::int64_t>(result) < 0) throw_hdf5_fault();
  return result;
}

/// Owns the identifier that a function has returned, and throws if that has failed.
class hdf5_handle {
 public:
  explicit hdf5_handle(hid_t id) : id_(checked(id)) {}
  hdf5_handle(hdf5_handle&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  hdf5_handle& operator=(hdf5_handle&&) = delete;
  ~hdf5_handle();

  operator hid_t() const noexcept { return id_; }

  /// For a file that was written, where closing can fail.
  void close() { checked(hdf5().Idec_ref(std::exchange(id_, -1))); }

 private:
  hid_t id_;
};

/// `kind` is as in "LINK_CREATE".
hdf5_handle new_properties(const char* kind);

/// Link access properties under which a link to another file leads nowhere.
hdf5_handle within_one_file();

}  // namespace ferry::detail
