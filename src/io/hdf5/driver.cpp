#include "io/hdf5/driver.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <new>

namespace ferry::detail {

/// Addresses count from the start of the file here, even if it has a user block.
struct hdf5_driver::callbacks {
  struct open_file {
    H5FD_t common;
    hdf5_driver* driver;
  };

  static hdf5_driver& driver_of(const H5FD_t* file) { return *reinterpret_cast<const open_file*>(file)->driver; }

  /// Returns whether it has worked.
  template <class Work>
  static bool keeping_failure(const H5FD_t* file, Work work) noexcept {
    hdf5_driver& driver = driver_of(file);
    try {
      work(driver.edit_);
      return true;
    } catch (...) {
      if (!driver.failure_) driver.failure_ = std::current_exception();
      return false;
    }
  }

  static H5FD_t* open(const char* /*name*/, unsigned /*flags*/, hid_t access, haddr_t /*max_address*/) {
    const auto* const driver = static_cast<hdf5_driver* const*>(hdf5().Pget_driver_info(access));
    return driver != nullptr ? reinterpret_cast<H5FD_t*>(new (std::nothrow) open_file{{}, *driver}) : nullptr;
  }

  static herr_t close(H5FD_t* file) {
    delete reinterpret_cast<open_file*>(file);
    return 0;
  }

  static haddr_t allocate(H5FD_t* file, H5FD_mem_t /*use*/, hid_t /*transfer*/, hsize_t size) {
    haddr_t address = HADDR_UNDEF;
    keeping_failure(file, [&](file_edit& edit) { address = edit.allocate(size); });
    return address;
  }

  static herr_t release(H5FD_t* file, H5FD_mem_t /*use*/, hid_t /*transfer*/, haddr_t address, hsize_t size) {
    keeping_failure(file, [&](file_edit& edit) { edit.release(address, size); });
    return 0;
  }

  static haddr_t get_end(const H5FD_t* file, H5FD_mem_t /*use*/) { return driver_of(file).edit_.end(); }

  static herr_t set_end(H5FD_t* file, H5FD_mem_t /*use*/, haddr_t end) {
    driver_of(file).edit_.set_end(end);
    return 0;
  }

  static haddr_t get_size(const H5FD_t* file, H5FD_mem_t /*use*/) { return driver_of(file).size_; }

  static herr_t truncate(H5FD_t* file, hid_t /*transfer*/, hbool_t /*is_closing*/) {
    driver_of(file).size_ = driver_of(file).edit_.end();
    return 0;
  }

  static herr_t read(H5FD_t* file, H5FD_mem_t /*use*/, hid_t /*transfer*/, haddr_t address, std::size_t size,
                     void* bytes) {
    const auto work = [&](const file_edit& edit) { edit.read(address, {static_cast<std::byte*>(bytes), size}); };
    return keeping_failure(file, work) ? 0 : -1;
  }

  static herr_t write(H5FD_t* file, H5FD_mem_t /*use*/, hid_t /*transfer*/, haddr_t address, std::size_t size,
                      const void* bytes) {
    keeping_failure(file, [&](file_edit& edit) { edit.write(address, {static_cast<const std::byte*>(bytes), size}); });
    return 0;
  }

  /// It claims no features, so HDF5 neither allocates nor writes more than it needs.
  static hdf5_handle register_class() {
    H5FD_class_t table{};
#ifdef H5FD_CLASS_VERSION
    table.version = H5FD_CLASS_VERSION;
    table.value = 511;  // One of those that are never given to a published driver.
#endif
    table.name = "ferry";
    table.maxaddr = static_cast<haddr_t>(std::numeric_limits<std::int64_t>::max());
    table.fc_degree = H5F_CLOSE_WEAK;
    table.fapl_size = sizeof(void*);
    table.open = open;
    table.close = close;
    table.alloc = allocate;
    table.free = release;
    table.get_eoa = get_end;
    table.set_eoa = set_end;
    table.get_eof = get_size;
    table.read = read;
    table.write = write;
    table.truncate = truncate;
    const std::array<H5FD_mem_t, H5FD_MEM_NTYPES> as_the_default_driver{H5FD_FLMAP_DICHOTOMY};
    std::ranges::copy(as_the_default_driver, std::begin(table.fl_map));
    return hdf5_handle(hdf5().FDregister(&table));
  }
};

hdf5_driver::hdf5_driver(file_edit& edit, std::uint64_t size)
    : edit_(edit), size_(size), registration_(callbacks::register_class()), access_(new_properties("FILE_ACCESS")) {
  const hdf5_driver* const self = this;
  checked(hdf5().Pset_driver(access_, registration_, &self));
}

hdf5_handle hdf5_driver::open(const std::string& name, unsigned flags) const {
  check();
  edit_.set_end(0);  // HDF5 takes it from the superblock.
  const hid_t file = hdf5().Fopen(name.c_str(), flags, access_);
  if (file < 0) check();
  return hdf5_handle(file);
}

hdf5_handle hdf5_driver::create(const std::string& name) const {
  return hdf5_handle(hdf5().Fcreate(name.c_str(), hdf5_library::truncate, H5P_DEFAULT, access_));
}

void hdf5_driver::check() const {
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace ferry::detail
