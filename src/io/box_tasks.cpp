#include "io/box_tasks.hpp"

#include "io/hdf5/hdf5.hpp"
#include "memory/strided_layout.hpp"
#include "task/run/memory_view.hpp"

#include <ferry/detail/device/running_device.hpp>

namespace ferry::detail {
namespace {

/// A task's slice where the CPU can touch it, row by row with no gaps: in place if it lies so, and otherwise in a copy.
class packed_slice {
 public:
  explicit packed_slice(const task_view& slice) : slice_(slice), layout_(layout_of_rows(0, slice.width, slice.axes)) {
    if (is_on_device_ || !layout_.is_dense()) copy_.resize(slice.size());
  }

  [[nodiscard]] std::span<std::byte> bytes() const noexcept {
    return {is_in_place() ? slice_.data : copy_.data(), slice_.size()};
  }

  void fetch() const {
    if (is_on_device_) return fetch_view(slice_, copy_.data());
    if (!is_in_place()) copy_strided(slice_.data, layout_, copy_.data(), layout_.packed());
  }

  void store() const {
    if (is_on_device_) return store_view(copy_.data(), slice_);
    if (!is_in_place()) copy_strided(copy_.data(), layout_.packed(), slice_.data, layout_);
  }

 private:
  [[nodiscard]] bool is_in_place() const noexcept { return copy_.size() == 0; }

  task_view slice_;
  strided_layout layout_;
  bool is_on_device_ = running_device() != device::cpu;
  byte_buffer copy_;
};

/// Calls `visit(offset, bytes)` for each part of the packed box that is contiguous in the file.
template <class Visitor>
void for_each_stretch(const file_box& wanted, std::span<std::byte> packed, Visitor visit) {
  const box whole = box::of_extents(wanted.file_extents);
  const box elements(wanted.elements);
  std::size_t length = 1;
  for (std::size_t along = elements.rank(); along-- != 0;) {
    length *= elements.extent(along);
    if (elements.extent(along) != whole.extent(along)) break;
  }
  const std::size_t size = wanted.job.type.size;
  for (std::size_t first = 0; first < elements.size(); first += length) {
    const std::uint64_t offset = wanted.job.storage.offset + elements.element_at(first).position_in(whole) * size;
    visit(offset, packed.subspan(first * size, length * size));
  }
}

/// In the file's order, and this machine's byte order.
void read_elements(const file_box& wanted, std::span<std::byte> packed) {
  const io_service& io = service_of<io_service>();
  const file_job& job = wanted.job;
  const posix_file file = io.open_file(job);
  if (job.storage.needs_hdf5) {
    open_hdf5_dataset(job.path, job.dataset, job.type)->read(box(wanted.elements), packed.data());
  } else {
    for_each_stretch(wanted, packed, [&](std::uint64_t at, std::span<std::byte> bytes) { file.read_at(at, bytes); });
  }
  make_native(packed, job.type, job.storage.is_swapped);
  static_cast<void>(io.open_file(job));  // Throws if it has changed meanwhile.
}

/// Steps through the packed box of a file in Fortran's order, in the order of the array.
strided_layout reversed_layout(const box& elements, std::size_t element_size) {
  strided_layout layout{0, element_size};
  std::size_t pitch = element_size;
  for (std::size_t along = elements.rank(); along-- != 0; pitch *= elements.extent(along)) {
    layout.add_axis(elements.extent(along), pitch);
  }
  return layout;
}

file_box box_of_task(incoming_task& task, const packed_slice& slice) {
  auto wanted = read_value<file_box>(task.arguments);
  const std::size_t rank = wanted.elements.size();
  const bool has_valid_rank = rank != 0 && rank <= box::max_rank && rank == wanted.file_extents.size();
  if (!has_valid_rank || box(wanted.elements).size() * wanted.job.type.size != slice.bytes().size()) {
    throw_corrupt("a box of a file does not fit its task's slice");
  }
  return wanted;
}

}  // namespace

void write_box::run(incoming_call& call) {
  auto& task = static_cast<incoming_task&>(call);
  const packed_slice slice(task.next_view());
  const file_box wanted = box_of_task(task, slice);
  const file_job& job = wanted.job;
  slice.fetch();
  naming_the_task(job.task, [&] {
    const posix_file file = service_of<io_service>().open_file(job);
    const auto write = [&](std::uint64_t at, bytes_view bytes) { write_stretch(job, file, at, bytes); };
    for_each_stretch(wanted, slice.bytes(), write);
    if (job.sharing == page_sharing::in_turn) file.sync();
  });
}

void read_box::run(incoming_call& call) {
  auto& task = static_cast<incoming_task&>(call);
  const packed_slice slice(task.next_view());
  const file_box wanted = box_of_task(task, slice);
  naming_the_task(wanted.job.task, [&] {
    if (!wanted.job.storage.is_fortran) return read_elements(wanted, slice.bytes());
    byte_buffer staged;
    staged.resize(slice.bytes().size());
    read_elements(wanted, {staged.data(), staged.size()});
    const strided_layout reversed = reversed_layout(box(wanted.elements), wanted.job.type.size);
    copy_strided(staged.data(), reversed, slice.bytes().data(), reversed.packed());
  });
  slice.store();
}

void return_box::run(incoming_call& call) {
  auto& task = static_cast<incoming_task&>(call);
  const packed_slice slice(task.next_view());
  slice.fetch();
  task.result.put(slice.bytes().data(), slice.bytes().size());
}

}  // namespace ferry::detail
