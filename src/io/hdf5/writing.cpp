// A save edits the previous file in place where that saves work, and otherwise a copy of it in the draft.
#include "io/hdf5/datasets.hpp"
#include "io/hdf5/driver.hpp"
#include "io/hdf5/hdf5.hpp"
#include "io/hdf5/object_header.hpp"
#include "io/hdf5/replacing.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace ferry::detail {
namespace {

/// What a save has to know of the previous file, and of the dataset that has its name.
struct previous_content {
  std::uint64_t end = 0;
  std::uint64_t base = 0;      ///< The size of the user block, from which HDF5's addresses count.
  bool manages_space = false;  ///< It records its free space itself, or keeps to pages, or forgets what is freed.
  bool is_kept = false;        ///< The dataset stays the same object.
  bool can_move = true;        ///< Its new elements can go elsewhere than the old.
  H5D_layout_t layout = H5D_CONTIGUOUS;
  std::uint64_t byte_count = 0;
  std::optional<std::uint64_t> offset{};  ///< Of contiguous elements that stay until they are overwritten.
  std::optional<address_field> field{};
};

/// Returns whether its addresses and lengths have 8 bytes.
bool read_file_properties(hid_t file, previous_content& found) {
  const hdf5_library& h5 = hdf5();
  const hdf5_handle creation(h5.Fget_create_plist(file));
  hsize_t user_block = 0;
  checked(h5.Pget_userblock(creation, &user_block));
  found.base = user_block;
  H5F_fspace_strategy_t strategy{};
  hbool_t persists = false;
  hsize_t threshold = 0;
  checked(h5.Pget_file_space_strategy(creation, &strategy, &persists, &threshold));
  found.manages_space = persists || strategy != H5F_FSPACE_STRATEGY_FSM_AGGR;
  std::size_t address_size = 0;
  std::size_t length_size = 0;
  checked(h5.Pget_sizes(creation, &address_size, &length_size));
  return address_size == 8 && length_size == 8;
}

previous_content inspect_previous(const draft& fresh, const new_dataset& wanted) {
  previous_content found;
  if (fresh.previous() == nullptr) return found;
  const hdf5_library& h5 = hdf5();
  file_edit unchanged(*fresh.previous(), 0, false);
  const hdf5_driver driver(unchanged, fresh.previous()->stamp().size);
  const hdf5_handle file = driver.open(fresh.destination(), hdf5_library::read_only);
  found.end = unchanged.end();
  const bool has_wide_addresses = read_file_properties(file, found);
  const std::optional<hdf5_handle> dataset = find_dataset(file, wanted.name, within_one_file());
  if (!dataset) return found;
  found.is_kept = can_keep_dataset(file, *dataset, wanted);
  if (!found.is_kept) return found;

  found.byte_count = h5.Dget_storage_size(*dataset);
  found.layout = h5.Pget_layout(hdf5_handle(h5.Dget_create_plist(*dataset)));
  if (found.layout == H5D_CHUNKED) {
    H5D_chunk_index_t index{};
    checked(h5.Dget_chunk_index_type(*dataset, &index));
    // Without an index, chunks have fixed places. And HDF5 frees a single chunk without noting that in the header.
    found.can_move = index != H5D_CHUNK_IDX_NONE && index != H5D_CHUNK_IDX_SINGLE;
  } else if (found.layout == H5D_CONTIGUOUS && wanted.byte_count != 0) {
    found.offset = offset_of_elements(*dataset, hdf5_handle(h5.Dget_type(*dataset)));
    H5G_stat_t object{};
    checked(h5.Gget_objinfo(file, wanted.name.c_str(), false, &object));
    if (has_wide_addresses && !found.manages_space) {
      found.field = find_address_field(unchanged, found.base, object.objno[0], wanted.byte_count);
    }
    found.can_move = found.field.has_value();
  }
  return found;
}

/// A copy needs no spare room inside the file, so it is preferred while it adds little to the dataset's own cost.
bool suits_editing_in_place(const previous_content& previous, const new_dataset& wanted) {
  const std::uint64_t little = (std::uint64_t{64} << 10U) + wanted.byte_count / 8;
  constexpr std::uint64_t most_patched_bytes = std::uint64_t{512} << 10U;
  const bool can_take_elements = previous.can_move || wanted.byte_count <= most_patched_bytes;
  return !previous.manages_space && can_take_elements && previous.end > previous.byte_count + little;
}

/// Cuts off what a failed save has appended to a file.
struct appended_bytes {
  explicit appended_bytes(const std::string& path) : file(path, O_RDWR) {}
  ~appended_bytes() {
    if (are_kept) return;
    [[maybe_unused]] const int outcome = ftruncate(file.descriptor(), size_before);
  }

  const posix_file file;
  const off_t size_before = file.status().st_size;
  bool are_kept = false;
};

class dataset_save final : public hdf5_save {
 public:
  dataset_save(const draft& fresh, const new_dataset& wanted) : draft_(fresh), wanted_(wanted) {
    if (fresh.previous() != nullptr) {
      locked_.emplace(fresh.destination(), O_RDONLY);
      if (lock_against_writers(*locked_) == lock_outcome::busy) throw_open_elsewhere();
    }
    previous_ = inspect_previous(fresh, wanted);
    if (fresh.may_patch_previous() && suits_editing_in_place(previous_, wanted)) {
      in_place_.emplace(fresh.destination());
    } else if (fresh.previous() != nullptr) {
      copy_previous();
    }
    edit_.emplace(file(), previous_.end, !in_place_);
    driver_.emplace(*edit_, previous_.end);
    prepare_dataset();
    find_storage();
  }

  [[nodiscard]] std::string path() const override { return in_place_ ? draft_.destination().string() : draft_.path(); }
  [[nodiscard]] const posix_file& file() const override { return in_place_ ? in_place_->file : draft_.file(); }
  [[nodiscard]] element_storage storage() const override { return storage_; }

  void write(const box& elements, const std::byte* from) override {
    const hdf5_lock lock;
    const hdf5_selection chosen = select_box(*dataset_, elements);
    const herr_t outcome =
        hdf5().Dwrite(*dataset_, native_type_of(*dataset_), chosen.in_memory, chosen.in_file, H5P_DEFAULT, from);
    driver_->check();
    checked(outcome);
  }

  void commit() override {
    if (storage_.needs_hdf5) finish_structure();
    if (!in_place_) return draft_.commit();
    file().sync();
    locked_.reset();
    const std::vector<patch> patches = edit_->patches();
    try {
      draft_.commit_patches(patches, edit_->end());
    } catch (...) {
      in_place_->are_kept = !can_apply(file(), patches);  // If the file has changed, it may refer to those bytes.
      throw;
    }
    in_place_->are_kept = true;
  }

 private:
  void copy_previous() const {
    const std::uint64_t gap = previous_.offset.value_or(previous_.end);
    const std::uint64_t gap_end = previous_.offset ? gap + previous_.byte_count : gap;
    file().reserve(0, previous_.end);
    file().copy_from(*draft_.previous(), 0, gap);
    file().copy_from(*draft_.previous(), gap_end, previous_.end);
  }

  /// HDF5 takes the end from the superblock, and writes it there when it closes the file. The edit may have moved it.
  void open_file() {
    const std::uint64_t end = edit_->end();
    open_.emplace(driver_->open(path(), hdf5_library::read_write));
    edit_->set_end(end);
  }

  void open_dataset() { dataset_.emplace(hdf5().Oopen(*open_, wanted_.name.c_str(), H5P_DEFAULT)); }

  /// HDF5 forgets the space that it has freed when it closes a file. So it cannot reuse any that the previous content
  /// still needs, and the edit takes that space over.
  void close_file() {
    const hdf5_library& h5 = hdf5();
    if (dataset_) dataset_->close();
    dataset_.reset();
    checked(h5.Fflush(*open_, H5F_SCOPE_LOCAL));
    std::vector<H5F_sect_info_t> freed;
    if (!previous_.manages_space) {
      freed.resize(static_cast<std::size_t>(checked(h5.Fget_free_sections(*open_, H5FD_MEM_DEFAULT, 0, nullptr))));
    }
    if (!freed.empty()) checked(h5.Fget_free_sections(*open_, H5FD_MEM_DEFAULT, freed.size(), freed.data()));
    open_->close();
    driver_->check();
    for (const H5F_sect_info_t& each : freed) edit_->release(previous_.base + each.addr, each.size);
  }

  /// Leaves the file closed, and the dataset without elements that the previous content needs.
  void prepare_dataset() {
    if (draft_.previous() != nullptr) {
      open_file();
    } else {
      open_.emplace(driver_->create(path()));
    }
    if (!previous_.manages_space) edit_->read_free_space();
    std::optional<std::uint64_t> new_offset;
    if (!previous_.is_kept) {
      create_dataset(*open_, wanted_);
    } else if (previous_.layout == H5D_CHUNKED) {
      drop_chunks();
    } else if (previous_.field && (in_place_ || !previous_.offset)) {
      new_offset = edit_->allocate(wanted_.byte_count);
      if (previous_.offset) edit_->release(*previous_.offset, previous_.byte_count);
    }
    close_file();
    if (new_offset) set_address(*edit_, *previous_.field, *new_offset - previous_.base);
  }

  void drop_chunks() {
    if (!previous_.can_move) return;
    open_dataset();
    const std::vector<std::uint64_t> extents = extents_of_dataset(*dataset_);
    std::vector<hsize_t> no_rows(extents.begin(), extents.end());
    no_rows[0] = 0;
    checked(hdf5().Dset_extent(*dataset_, no_rows.data()));
  }

  /// If the targets are to write the elements, everything else is written now.
  void find_storage() {
    open_file();
    open_dataset();
    if (!std::ranges::equal(extents_of_dataset(*dataset_), wanted_.extents)) {
      const std::vector<hsize_t> extents(wanted_.extents.begin(), wanted_.extents.end());
      checked(hdf5().Dset_extent(*dataset_, extents.data()));
    }
    const std::optional<std::uint64_t> offset = offset_of_elements(*dataset_, native_type_of(*dataset_));
    storage_.needs_hdf5 = !offset || !edit_->is_unused(*offset, wanted_.byte_count);
    storage_.chunk = chunk_of_dataset(*dataset_);
    if (storage_.needs_hdf5) {
      return edit_->allocate_in_runs_of((previous_.byte_count != 0 ? previous_.byte_count : wanted_.byte_count) / 4);
    }
    storage_.offset = *offset;
    file().reserve(*offset, wanted_.byte_count);
    finish_structure();
  }

  void finish_structure() {
    const hdf5_lock lock;
    close_file();
    if (!previous_.manages_space) {
      open_file();
      edit_->write_free_space();
      open_->close();
      driver_->check();
    }
    if (!in_place_ || edit_->end() > file().stamp().size) file().resize(edit_->end());
  }

  const draft& draft_;
  const new_dataset& wanted_;
  std::optional<posix_file> locked_;
  previous_content previous_;
  std::optional<appended_bytes> in_place_;
  std::optional<file_edit> edit_;
  std::optional<hdf5_driver> driver_;
  std::optional<hdf5_handle> open_;
  std::optional<hdf5_handle> dataset_;
  element_storage storage_;
};

}  // namespace

std::unique_ptr<hdf5_save> start_hdf5_save(const draft& fresh, const new_dataset& wanted) {
  const hdf5_lock lock;
  return std::make_unique<dataset_save>(fresh, wanted);
}

}  // namespace ferry::detail
