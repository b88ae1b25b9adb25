// The way into HDF5. It needs none of its headers, and exists in builds without it too. Failures throw `file_fault`.
//
// The library reads and writes a file's structure, in one process. The elements of a contiguous dataset are plain
// bytes, which the targets move as they do those of a .npy file.
#pragma once

#include "io/file/draft.hpp"

#include <ferry/detail/base/box.hpp>

#include <memory>

namespace ferry::detail {

class hdf5_dataset {
 public:
  virtual ~hdf5_dataset() = default;

  [[nodiscard]] virtual stored_array describe() const = 0;

  /// Row by row, in this machine's byte order.
  virtual void read(const box& elements, std::byte* into) const = 0;
};

/// `wanted` matters for a dataset whose attributes say that its numbers stand for other values.
std::unique_ptr<hdf5_dataset> open_hdf5_dataset(const std::string& path, const std::string& name, number_type wanted);

struct new_dataset {
  std::string name;
  number_type type;
  std::span<const std::size_t> extents;
  std::uint64_t byte_count;
};

/// A dataset that waits for its elements. The file shows no change until `commit`.
class hdf5_save {
 public:
  virtual ~hdf5_save() = default;

  /// Where the elements go: to the draft, or to unused space of the previous file.
  [[nodiscard]] virtual std::string path() const = 0;
  [[nodiscard]] virtual const posix_file& file() const = 0;
  [[nodiscard]] virtual element_storage storage() const = 0;

  /// For storage that needs HDF5. Row by row.
  virtual void write(const box& elements, const std::byte* from) = 0;

  virtual void commit() = 0;
};

/// Both arguments must outlive the result.
std::unique_ptr<hdf5_save> start_hdf5_save(const draft& fresh, const new_dataset& wanted);

}  // namespace ferry::detail
