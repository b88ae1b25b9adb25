#pragma once

#include "io/file/file_edit.hpp"
#include "io/hdf5/library.hpp"

#include <exception>

namespace ferry::detail {

/// Lets HDF5 work on a `file_edit`, as a virtual file driver. It takes no locks. Needs an `hdf5_lock`, and must outlive
/// what it opens.
///
/// HDF5 cannot close a file once a write has failed. So it is never told, and `check` throws the failure.
class hdf5_driver {
 public:
  /// `size` is that of the file.
  hdf5_driver(file_edit& edit, std::uint64_t size);
  hdf5_driver(const hdf5_driver&) = delete;
  hdf5_driver& operator=(const hdf5_driver&) = delete;

  /// The name is only for HDF5's messages.
  [[nodiscard]] hdf5_handle open(const std::string& name, unsigned flags) const;
  [[nodiscard]] hdf5_handle create(const std::string& name) const;

  void check() const;

 private:
  struct callbacks;

  file_edit& edit_;
  std::uint64_t size_;
  std::exception_ptr failure_;
  hdf5_handle registration_;
  hdf5_handle access_;
};

}  // namespace ferry::detail
