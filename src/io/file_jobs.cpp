#include "io/file_jobs.hpp"

#include "io/file/draft.hpp"
#include "io/npy_header.hpp"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>
#include <memory>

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

/// NFS clients write back whole pages, and neighbours share one. So they lock what they write, as MPI-IO does there, or
/// else take turns.
void write_elements(file_job job, const posix_file& file, saved_array& array) {
  if (file.is_on_nfs_or_smb()) {
    file.sync();  // Or this machine could write the header's page back over the first elements.
    job.sharing = has_page_locks(file) ? page_sharing::with_locks : page_sharing::in_turn;
  }
  array.write_shares(job);
}

}  // namespace

file_job job_to_save(const array_file& file) {
  file_job job = job_for("save", file);
  naming_the_task(job.task, [&job] { check_extension(job); });
  return job;
}

file_job job_to_load(const array_file& file) { return job_for("load", file); }

completion* start_in_turn(const io_service& io, const file_job& job, std::function<void()> work,
                          const global_view& array) {
  const runtime_guard lock(runtime_lock);
  return io.global.background.start(background_ops::queue::files, {&array},
                                    [task = job.task, work = std::move(work)] { naming_the_task(task, work); });
}

void carry_out_save(file_job job, saved_array& array) {
  const std::vector<std::size_t> extents = array.extents();
  const new_dataset wanted{job.dataset, job.type, extents, box::of_extents(extents).size() * job.type.size};
  const draft fresh(job.path);
  job.draft = fresh.path();
  if (job.dataset.empty()) {
    job.path = fresh.path();
    job.storage.offset = start_npy_file(fresh, wanted);
    write_elements(job, fresh.file(), array);
    return fresh.commit();
  }
  const std::unique_ptr<hdf5_save> save = start_hdf5_save(fresh, wanted);
  job.path = save->path();
  job.storage = save->storage();
  job.storage.needs_hdf5 ? array.write_through_hdf5(*save) : write_elements(job, save->file(), array);
  save->commit();
}

opened_array open_to_load(file_job job, std::size_t rank) {
  complete_last_save(job.path);
  posix_file file(job.path, O_RDONLY);
  if (!job.dataset.empty()) lock_against_writers(file);  // If one is there, HDF5 says so.
  job.stamp = file.stamp();
  if (!job.dataset.empty() && file.read_start(npy_signature.size()) == npy_signature) {
    throw file_fault("it is a .npy file, which has no datasets. Leave the name out");
  }
  const stored_array found = job.dataset.empty() ? parse_npy_header(file.read_start(max_npy_header_size))
                                                 : open_hdf5_dataset(job.path, job.dataset, job.type)->describe();
  job.storage = found.storage;
  check_stored_array(found, job.type, rank, job.stamp->size);
  return {std::move(file), std::move(job), {found.extents.begin(), found.extents.end()}};
}

}  // namespace ferry::detail
