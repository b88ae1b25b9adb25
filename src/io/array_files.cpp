// The process that asks for a save or a load sees to the file's header, and the targets to its elements.
#include <ferry/detail/io/array_files.hpp>

#include "global/allocation.hpp"
#include "io/file/draft.hpp"
#include "io/hdf5/hdf5.hpp"
#include "io/npy_header.hpp"
#include "io/service.hpp"
#include "io/shares.hpp"
#include "transport/mpi/mpi_job.hpp"

#include <ferry/detail/global/copies.hpp>

#include <fcntl.h>

namespace ferry::detail {
namespace {

/// The path is made absolute at once: the program may change its folder, and a target may have another.
file_job job_for(const char* verb, const array_file& file) {
  file_job job;
  const std::string dataset = file.dataset ? concat("the dataset '", *file.dataset, "' of ") : "";
  job.task = concat(verb, " ", dataset, "'", file.path, "'");
  job.dataset = file.dataset.value_or("");
  job.type = file.type;
  if (file.path.empty() || (file.dataset && job.dataset.empty()) || job.task.find('\0') != std::string::npos) {
    throw make_error("cannot ", verb, " a file or a dataset whose name is empty, or holds a null character");
  }
  std::error_code failure;
  job.path = std::filesystem::absolute(file.path, failure);
  if (failure) throw make_error("cannot ", job.task, ": the working folder is gone. Give an absolute path");
  return job;
}

void check_extension(const file_job& job) {
  const std::filesystem::path extension = std::filesystem::path(job.path).extension();
  if (job.dataset.empty() && (extension == ".h5" || extension == ".hdf5")) {
    throw file_fault("an HDF5 file holds datasets. Name one after the path");
  }
  if (extension == ".npz" || (extension == ".npy" && !job.dataset.empty())) {
    throw file_fault("ferry writes one array to a .npy file, or named datasets to an HDF5 file. Use .npy or .h5");
  }
}

void ask_targets(const io_service& io, const std::vector<target>& asked, const file_op& operation,
                 const global_view& array) {
  remote_op_group targets(io.global.messages);
  for (const target each : asked) targets.send(each, operation, array);
  targets.await();
}

void move_elements(const io_service& io, file_op::action what, file_job job, const global_view& array) {
  if (array.chosen.size() == 0) return;
  const std::vector<target> owners = global_state::of(array).owners();
  job.is_collective = io.mpi != nullptr && !job.storage.needs_hdf5 && io.mpi->can_open_file(job.path);
  // MPI may hang if only some can open it.
  if (job.is_collective) ask_targets(io, owners, {file_op::action::check_file, job}, array);
  ask_targets(io, owners, {what, job}, array);
}

/// NFS clients write back whole pages, and neighbours share one. So they lock what they write, as MPI-IO does there, or
/// else take turns. MPI-IO itself is left out: it may lock the whole file, and would wait for this process's own lock.
void write_elements(const io_service& io, file_job job, const posix_file& file, const global_view& array) {
  constexpr auto write = file_op::action::write_share;
  if (!file.is_on_nfs_or_smb()) return move_elements(io, write, std::move(job), array);
  file.sync();  // Or this machine could write the header's page back over the first elements.
  job.locks_pages = has_page_locks(file);
  const std::vector<target> owners = global_state::of(array).owners();
  if (job.locks_pages) return ask_targets(io, owners, {write, job}, array);
  for (const target owner : owners) ask_targets(io, {owner}, {write, job}, array);
}

/// Only HDF5 can place them, and only in one process, so they pass through this one, a few chunks at a time.
void write_through_hdf5(const io_service& io, hdf5_save& save, const global_view& array) {
  const geometry& shape = global_state::of(array).shape;
  byte_buffer staged;
  for (std::size_t part = 0; part < shape.part_count(); ++part) {
    const file_share share({shape, array.chosen}, save.storage(), part);
    for (std::size_t number = 0; number < share.box_count(); ++number) {
      const box elements = share.box_at(number);
      const point counts = selection_of(elements).counts;
      staged.resize(elements.size() * shape.element_size);
      io.global.arrays.read(slice_of(array, shape.rank, selection_of(elements)),
                            {staged.data(), counts, dense_pitches(counts, shape.element_size)});
      save.write(elements, staged.data());
    }
  }
}

/// The signature may follow a user block of 512 bytes times a power of two, as in MATLAB's files.
bool is_hdf5(const posix_file& file) {
  const std::uint64_t size = file.stamp().size;
  std::string found(hdf5_signature.size(), '\0');
  for (std::uint64_t at = 0; at + found.size() <= size; at = std::max<std::uint64_t>(2 * at, 512)) {
    file.read_at(at, std::as_writable_bytes(std::span(found)));
    if (found == hdf5_signature) return true;
    if (at == 0 && found.starts_with(npy_signature)) break;
  }
  return false;
}

/// Returns the offset of the elements.
std::uint64_t start_npy_file(const draft& fresh, const new_dataset& wanted) {
  if (fresh.previous() != nullptr && is_hdf5(*fresh.previous())) {
    throw file_fault("it is an HDF5 file, whose datasets would be lost. Name one after the path");
  }
  const std::string header = format_npy_header(wanted.type, wanted.extents);
  fresh.file().reserve(0, header.size() + wanted.byte_count);
  fresh.file().resize(header.size() + wanted.byte_count);
  fresh.file().write_at(0, std::as_bytes(std::span(header)));
  return header.size();
}

void carry_out_save(const io_service& io, file_job job, const global_view& array) {
  const geometry& shape = global_state::of(array).shape;
  const new_dataset wanted{job.dataset, job.type, std::span(array.chosen.counts).last(shape.rank),
                           array.chosen.size() * shape.element_size};
  const draft fresh(job.path);
  job.draft = fresh.path();
  if (job.dataset.empty()) {
    job.path = fresh.path();
    job.storage.offset = start_npy_file(fresh, wanted);
    write_elements(io, job, fresh.file(), array);
    return fresh.commit();
  }
  const std::unique_ptr<hdf5_save> save = start_hdf5_save(fresh, wanted);
  job.path = save->path();
  job.storage = save->storage();
  job.storage.needs_hdf5 ? write_through_hdf5(io, *save, array) : write_elements(io, job, save->file(), array);
  save->commit();
}

global_view carry_out_load(const io_service& io, file_job job, std::span<const target> owners,
                           const array_request& wanted) {
  complete_last_save(job.path);
  const posix_file file(job.path, O_RDONLY);
  if (!job.dataset.empty()) lock_against_writers(file);  // If one is there, HDF5 says so.
  job.stamp = file.stamp();
  if (!job.dataset.empty() && file.read_start(npy_signature.size()) == npy_signature) {
    throw file_fault("it is a .npy file, which has no datasets. Leave the name out");
  }
  const stored_array found = job.dataset.empty() ? parse_npy_header(file.read_start(max_npy_header_size))
                                                 : open_hdf5_dataset(job.path, job.dataset, job.type)->describe();
  job.storage = found.storage;
  const point extents = check_stored_array(found, job.type, wanted.rank, job.stamp->size);
  scoped_array loaded(allocate_global(owners, extents, wanted));
  move_elements(io, file_op::action::read_share, job, loaded.view());
  return loaded.release();
}

/// After this process's earlier saves and loads.
completion* start_in_turn(const io_service& io, const file_job& job, const global_view& array,
                          std::function<void()> work) {
  const runtime_guard lock(runtime_lock);
  return io.global.background.start(background_ops::queue::files, {&array},
                                    [task = job.task, work = std::move(work)] { naming_the_task(task, work); });
}

file_job job_to_save(const io_service& io, const array_file& file, const global_view& array) {
  global_state::of(array);
  file_job job = job_for("save", file);
  naming_the_task(job.task, [&job] { check_extension(job); });
  io.global.background.await_earlier_uses(std::array{use_of(array, access::read)});
  complete_writes();
  return job;
}

}  // namespace

void save_array(const array_file& file, const global_view& array) {
  const io_service& io = service_of<io_service>();
  const file_job job = job_to_save(io, file, array);
  future_access::make<void>(start_in_turn(io, job, array, [&] { carry_out_save(io, job, array); }), take_reply<void>)
      .get();
}

completion* start_save(const array_file& file, const global_view& array) {
  const io_service& io = service_of<io_service>();
  const file_job job = job_to_save(io, file, array);
  const auto snapshot = std::make_shared<scoped_array>(allocate_like(array));
  copy_global({.global = array}, {.global = snapshot->view()});
  return start_in_turn(io, job, {}, [&io, job, snapshot] {
    const scoped_array freed_before_the_future_is_ready(snapshot->release());
    carry_out_save(io, job, freed_before_the_future_is_ready.view());
  });
}

global_view load_array(const array_file& file, std::span<const target> owners, const array_request& wanted) {
  const io_service& io = service_of<io_service>();
  const file_job job = job_for("load", file);
  global_view loaded;
  const auto load = [&] { loaded = carry_out_load(io, job, owners, wanted); };
  future_access::make<void>(start_in_turn(io, job, {}, load), take_reply<void>).get();
  return loaded;
}

}  // namespace ferry::detail
