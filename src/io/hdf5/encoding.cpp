#include "io/hdf5/encoding.hpp"

#include "io/hdf5/datasets.hpp"

#include <strings.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace ferry::detail {
namespace {

/// None if there is no such attribute, or it holds something else.
std::vector<long double> numbers_of_attribute(hid_t dataset, const char* name) {
  if (!has_attribute(dataset, name)) return {};
  const hdf5_library& h5 = hdf5();
  const hdf5_handle attribute(h5.Aopen(dataset, name, H5P_DEFAULT));
  const H5T_class_t kind = h5.Tget_class(hdf5_handle(h5.Aget_type(attribute)));
  if (kind != H5T_INTEGER && kind != H5T_FLOAT) return {};
  const hssize_t count = checked(h5.Sget_simple_extent_npoints(hdf5_handle(h5.Aget_space(attribute))));
  std::vector<long double> numbers(static_cast<std::size_t>(count));
  if (count != 0) checked(h5.Aread(attribute, h5.predefined("H5T_NATIVE_LDOUBLE_g"), numbers.data()));
  return numbers;
}

double packing_attribute(hid_t dataset, const char* name, double otherwise) {
  if (!has_attribute(dataset, name)) return otherwise;
  const std::vector<long double> numbers = numbers_of_attribute(dataset, name);
  if (numbers.size() == 1) return static_cast<double>(numbers[0]);
  throw file_fault("its attribute ", name, " is not one number, so its values are unknown. Correct or remove that");
}

/// Empty unless the attribute holds one string.
std::string text_of_attribute(hid_t dataset, const char* name) {
  if (!has_attribute(dataset, name)) return {};
  const hdf5_library& h5 = hdf5();
  const hdf5_handle attribute(h5.Aopen(dataset, name, H5P_DEFAULT));
  const hdf5_handle type(h5.Aget_type(attribute));
  const hdf5_handle space(h5.Aget_space(attribute));
  if (h5.Tget_class(type) != H5T_STRING || h5.Sget_simple_extent_npoints(space) != 1) return {};
  if (checked(h5.Tis_variable_str(type)) == 0) {
    std::string text(h5.Tget_size(type), '\0');
    checked(h5.Aread(attribute, type, text.data()));
    return text;
  }
  char* allocated = nullptr;
  checked(h5.Aread(attribute, type, &allocated));
  std::string text = allocated != nullptr ? allocated : "";
  h5.free_memory(allocated);
  return text;
}

/// Calls `work` with a zero of that type.
template <class Work>
void with_real_type(number_type type, Work work) {
  const auto try_type = [&](auto zero) {
    const bool fits = number_type_of<decltype(zero)>() == type;
    if (fits) work(zero);
    return fits;
  };
  const auto try_each = [&](auto... zeros) { return (try_type(zeros) || ...); };
  if (try_each(std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{}, std::uint8_t{}, std::uint16_t{},
               std::uint32_t{}, std::uint64_t{}, float{}, double{})) {
    return;
  }
  throw file_fault("it packs its values as ", numpy_name(type), ", which ferry cannot unpack. Store them unpacked");
}

/// Those that an element can have.
template <class Stored>
std::vector<Stored> missing_numbers(const value_encoding& encoding) {
  using limits = std::numeric_limits<Stored>;
  std::vector<Stored> found;
  for (const long double each : encoding.missing) {
    const bool is_in_range =
        each >= static_cast<long double>(limits::lowest()) && each <= static_cast<long double>(limits::max());
    if (limits::is_integer ? is_in_range && each == std::trunc(each) : is_in_range || std::isinf(each)) {
      found.push_back(static_cast<Stored>(each));
    }
  }
  return found;
}

template <class Stored, class Loaded>
void decode_as(const value_encoding& encoding, std::span<const std::byte> numbers, std::byte* into) {
  const std::vector<Stored> missing = missing_numbers<Stored>(encoding);
  const bool is_packed = encoding.is_packed();
  for (std::size_t at = 0; at < numbers.size(); at += sizeof(Stored), into += sizeof(Loaded)) {
    const auto number = from_bytes<Stored>(&numbers[at]);
    Loaded value = std::numeric_limits<Loaded>::quiet_NaN();
    if (std::ranges::find(missing, number) == missing.end()) {
      value = is_packed ? static_cast<Loaded>(static_cast<double>(number) * encoding.scale + encoding.offset)
                        : static_cast<Loaded>(number);
    } else if (std::is_integral_v<Loaded>) {
      throw file_fault("some elements are missing: they hold ", std::to_string(number),
                       ", its _FillValue or missing_value. Use load<double>, which gives NaN for them");
    }
    std::memcpy(into, &value, sizeof value);
  }
}

/// The attributes have the type of the dataset, so their numbers change sign as its own do.
void change_sign(value_encoding& encoding) {
  const bool is_unsigned = encoding.stored.kind == 'i';
  encoding.stored.kind = is_unsigned ? 'u' : 'i';
  encoding.has_other_sign = true;
  const long double range = std::ldexp(1.0L, static_cast<int>(8 * encoding.stored.size));
  for (long double& each : encoding.missing) {
    if (is_unsigned && each < 0) each += range;
    if (!is_unsigned && each >= range / 2) each -= range;
  }
}

}  // namespace

value_encoding encoding_of(hid_t dataset, number_type type) {
  value_encoding found{.stored = type,
                       .scale = packing_attribute(dataset, "scale_factor", 1),
                       .offset = packing_attribute(dataset, "add_offset", 0)};
  if (type.kind == 'b' || type.kind == 'c') return found;
  for (const char* name : {"_FillValue", "missing_value"}) {
    for (const long double each : numbers_of_attribute(dataset, name)) {
      if (!std::isnan(each)) found.missing.push_back(each);
    }
  }
  const std::string is_unsigned = type.kind != 'f' ? text_of_attribute(dataset, "_Unsigned") : "";
  if (strcasecmp(is_unsigned.c_str(), type.kind == 'i' ? "true" : "false") == 0) change_sign(found);
  return found;
}

number_type value_encoding::loaded_type(number_type wanted) const {
  if (is_packed() && wanted.kind != 'f') {
    throw file_fault("its values are packed with scale_factor and add_offset. Use load<double> or load<float>, which ",
                     "unpack them");
  }
  const bool needs_nan = !missing.empty() && stored.kind != 'f' && wanted == number_type_of<double>();
  return is_packed() || needs_nan ? wanted : stored;
}

bool value_encoding::needs_decoding(number_type wanted) const noexcept {
  return is_packed() || !missing.empty() || wanted != stored;
}

void value_encoding::decode(std::span<const std::byte> numbers, number_type loaded, std::byte* into) const {
  with_real_type(stored, [&]<class Stored>(Stored /*zero*/) {
    if (loaded == stored) return decode_as<Stored, Stored>(*this, numbers, into);
    if (loaded == number_type_of<float>()) return decode_as<Stored, float>(*this, numbers, into);
    if (loaded == number_type_of<double>()) return decode_as<Stored, double>(*this, numbers, into);
    throw file_fault("its type has changed meanwhile. Try again when nothing writes to it");
  });
}

}  // namespace ferry::detail
