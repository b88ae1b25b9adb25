// The way into HDF5. It needs none of its headers, and exists in builds without it too. Failures throw `file_fault`.
//
// The library reads and writes a file's structure, in one process. The elements of a contiguous dataset are plain
// bytes, which the targets move as they do those of a .npy file.
#pragma once

#include "io/draft.hpp"

#include <memory>

namespace ferry::detail {

class hdf5_dataset {
 public:
  hdf5_dataset() = default;
  hdf5_dataset(const hdf5_dataset&) = delete;
  hdf5_dataset& operator=(const hdf5_dataset&) = delete;
  virtual ~hdf5_dataset() = default;

  [[nodiscard]] virtual stored_array describe() const = 0;

  /// Row by row, in this machine's byte order.
  virtual void read(const box& elements, std::byte* into) const = 0;
};

std::unique_ptr<hdf5_dataset> open_hdf5_dataset(const std::string& path, const std::string& name);

struct new_dataset {
  std::string name;
  number_type type;
  std::span<const std::size_t> extents;
  std::uint64_t byte_count;
};

/// Makes the draft the previous file, if there is one, with room for that dataset. Returns the offset of its elements.
std::uint64_t start_hdf5_file(const draft& fresh, const new_dataset& wanted);

}  // namespace ferry::detail
