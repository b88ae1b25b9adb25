// The attributes by which netCDF and the CF conventions say that a dataset's numbers stand for other values.
#pragma once

#include "io/hdf5/library.hpp"

namespace ferry::detail {

struct value_encoding {
  [[nodiscard]] bool is_packed() const noexcept { return scale != 1 || offset != 0; }

  /// `wanted` if a load can give that, and otherwise the type that it can give, or a `file_fault` that explains more.
  [[nodiscard]] number_type loaded_type(number_type wanted) const;

  [[nodiscard]] bool needs_decoding(number_type wanted) const noexcept;

  /// Missing elements become NaN. If the loaded type has none, they throw `file_fault`.
  void decode(std::span<const std::byte> numbers, number_type loaded, std::byte* into) const;

  number_type stored;  ///< With the sign that `_Unsigned` gives it.
  bool has_other_sign = false;
  double scale = 1;
  double offset = 0;
  std::vector<long double> missing{};  ///< From `_FillValue` and `missing_value`.
};

/// Needs an `hdf5_lock`. `type` is the dataset's.
value_encoding encoding_of(hid_t dataset, number_type type);

}  // namespace ferry::detail
