#include "io/hdf5/types.hpp"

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

}  // namespace ferry::detail
