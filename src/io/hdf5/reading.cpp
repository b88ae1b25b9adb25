#include "io/hdf5/datasets.hpp"
#include "io/hdf5/encoding.hpp"
#include "io/hdf5/hdf5.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <array>

namespace ferry::detail {
namespace {

/// HDF5 refuses a file that it cannot lock, unless it is told not to try.
hdf5_handle open_for_reading(const std::string& path) {
  const hdf5_library& h5 = hdf5();
  const hdf5_handle access = new_properties("FILE_ACCESS");
  const bool lacks_locks = lock_whole(posix_file(path, O_RDONLY), LOCK_SH | LOCK_NB) == lock_outcome::unsupported;
  if (lacks_locks && h5.Pset_file_locking != nullptr) checked(h5.Pset_file_locking(access, false, true));
  return hdf5_handle(h5.Fopen(path.c_str(), hdf5_library::read_only, access));
}

/// The first few names at the top of a file.
std::string list_names(hid_t file) {
  constexpr hsize_t most_names = 12;
  std::string listed;
  for (hsize_t place = 0; place <= most_names; ++place) {
    std::array<char, 64> name{};
    const ssize_t length =
        hdf5().Lget_name_by_idx(file, "/", H5_INDEX_NAME, H5_ITER_INC, place, name.data(), name.size(), H5P_DEFAULT);
    if (length < 0) break;
    listed += concat(place != 0 ? ", " : "", place < most_names ? as_valid_utf8(name.data()) : "...");
  }
  return listed.empty() ? "nothing" : listed;
}

hdf5_handle existing_dataset(hid_t file, const std::string& name) {
  std::optional<hdf5_handle> found = find_dataset(file, name, H5P_DEFAULT);
  if (!found) throw file_fault("there is no such dataset. The file holds ", list_names(file));
  return std::move(*found);
}

class opened_dataset final : public hdf5_dataset {
 public:
  opened_dataset(const std::string& path, const std::string& name, number_type wanted)
      : name_(name),
        wanted_(wanted),
        file_(open_for_reading(path)),
        dataset_(existing_dataset(file_, name)),
        encoding_(encoding_of(dataset_, from_hdf5_type(hdf5_handle(hdf5().Dget_type(dataset_))))) {
    require_filters(dataset_);
  }

  [[nodiscard]] stored_array describe() const override {
    const hdf5_lock lock;
    stored_array found{encoding_.loaded_type(wanted_), extents_of_dataset(dataset_), {}};
    const std::optional<std::uint64_t> offset = offset_of_elements(dataset_, native_type_of(dataset_));
    found.storage.offset = offset.value_or(0);
    found.storage.needs_hdf5 = !offset || encoding_.needs_decoding(wanted_) || is_in_another_file();
    found.storage.chunk = chunk_of_dataset(dataset_);
    return found;
  }

  void read(const box& elements, std::byte* into) const override {
    const hdf5_lock lock;
    const hdf5_library& h5 = hdf5();
    const hdf5_handle type = native_type_of(dataset_);
    if (h5.Tget_size(type) != encoding_.stored.size) {
      throw file_fault("its elements have an unusual encoding. Convert them, as with astype");
    }
    const hdf5_selection chosen = select_box(dataset_, elements);
    const std::size_t size = elements.size() * encoding_.stored.size;
    std::vector<std::byte> encoded(encoding_.needs_decoding(wanted_) ? size : 0);
    std::byte* const numbers = encoded.empty() ? into : encoded.data();
    std::fill_n(numbers, size, std::byte{0});  // It may skip chunks that were never written.
    checked(h5.Dread(dataset_, type, chosen.in_memory, chosen.in_file, H5P_DEFAULT, numbers));
    if (!encoded.empty()) encoding_.decode(encoded, wanted_, into);
  }

 private:
  [[nodiscard]] bool is_in_another_file() const {
    const hid_t found = hdf5().Oopen(file_, name_.c_str(), within_one_file());
    if (found >= 0) hdf5().Idec_ref(found);
    return found < 0;
  }

  std::string name_;
  number_type wanted_;
  hdf5_handle file_;
  hdf5_handle dataset_;
  value_encoding encoding_;
};

}  // namespace

std::unique_ptr<hdf5_dataset> open_hdf5_dataset(const std::string& path, const std::string& name, number_type wanted) {
  const hdf5_lock lock;
  return std::make_unique<opened_dataset>(path, name, wanted);
}

}  // namespace ferry::detail
