#include "io/hdf5/datasets.hpp"
#include "io/hdf5/filters.hpp"
#include "io/hdf5/hdf5.hpp"
#include "io/hdf5/types.hpp"

#include <algorithm>
#include <array>

namespace ferry::detail {
namespace {

using hdf5_point = std::array<hsize_t, box_rank>;

/// The first few names at the top of a file.
std::string list_names(hid_t file) {
  constexpr hsize_t most_names = 12;
  std::string listed;
  for (hsize_t place = 0; place <= most_names; ++place) {
    std::array<char, 64> name{};
    if (hdf5().Lget_name_by_idx(file, "/", H5_INDEX_NAME, H5_ITER_INC, place, name.data(), name.size(), H5P_DEFAULT) <
        0) {
      break;
    }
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
  opened_dataset(const std::string& path, const std::string& name)
      : name_(name),
        file_(hdf5().Fopen(path.c_str(), hdf5_library::read_only, H5P_DEFAULT)),
        dataset_(existing_dataset(file_, name)),
        creation_(hdf5().Dget_create_plist(dataset_)),
        stored_type_(hdf5().Dget_type(dataset_)) {
    require_filters(creation_);
  }

  [[nodiscard]] stored_array describe() const override {
    const hdf5_turn turn;
    stored_array found{from_hdf5_type(stored_type_), extents_of_dataset(dataset_), {}};
    const std::optional<std::uint64_t> offset = offset_of_elements(dataset_, native_type());
    found.storage.offset = offset.value_or(0);
    found.storage.needs_hdf5 = !offset || is_in_another_file();
    if (hdf5().Pget_layout(creation_) == H5D_CHUNKED && found.extents.size() <= box_rank) {
      hdf5_point chunk{1, 1, 1};
      const std::size_t rank = found.extents.size();
      checked(hdf5().Pget_chunk(creation_, static_cast<int>(rank), std::span(chunk).last(rank).data()));
      std::ranges::transform(chunk, found.storage.chunk.begin(),
                             [](hsize_t each) { return std::max<hsize_t>(each, 1); });
    }
    return found;
  }

  void read(const box& elements, std::byte* into) const override {
    const hdf5_turn turn;
    const hdf5_library& h5 = hdf5();
    const std::size_t rank = extents_of_dataset(dataset_).size();
    const hdf5_handle type = native_type();
    if (rank > box_rank || h5.Tget_size(type) != from_hdf5_type(stored_type_).size) {
      throw file_fault("its elements have an unusual encoding. Convert them, as with astype");
    }
    const hdf5_point begin{elements.begin[0], elements.begin[1], elements.begin[2]};
    const hdf5_point extents{elements.extent(0), elements.extent(1), elements.extent(2)};
    const hsize_t* const counts = std::span(extents).last(rank).data();
    const hdf5_handle in_memory(h5.Screate_simple(static_cast<int>(rank), counts, nullptr));
    const hdf5_handle in_file(h5.Dget_space(dataset_));
    checked(
        h5.Sselect_hyperslab(in_file, H5S_SELECT_SET, std::span(begin).last(rank).data(), nullptr, counts, nullptr));
    std::fill_n(into, elements.size() * h5.Tget_size(type),
                std::byte{0});  // It may skip chunks that were never written.
    checked(h5.Dread(dataset_, type, in_memory, in_file, H5P_DEFAULT, into));
  }

 private:
  [[nodiscard]] hdf5_handle native_type() const {
    return hdf5_handle(hdf5().Tget_native_type(stored_type_, H5T_DIR_ASCEND));
  }

  [[nodiscard]] bool is_in_another_file() const {
    const hid_t found = hdf5().Oopen(file_, name_.c_str(), within_one_file());
    if (found >= 0) hdf5().Idec_ref(found);
    return found < 0;
  }

  std::string name_;
  hdf5_handle file_;
  hdf5_handle dataset_;
  hdf5_handle creation_;
  hdf5_handle stored_type_;
};

}  // namespace

std::unique_ptr<hdf5_dataset> open_hdf5_dataset(const std::string& path, const std::string& name) {
  const hdf5_turn turn;
  return std::make_unique<opened_dataset>(path, name);
}

}  // namespace ferry::detail
