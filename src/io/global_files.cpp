// Saves and loads of global arrays. Each target moves its share in a remote operation.
#include <ferry/detail/io/array_files.hpp>

#include "global/allocation.hpp"
#include "io/file_jobs.hpp"
#include "io/shares.hpp"
#include "transport/mpi/mpi_job.hpp"

#include <ferry/detail/global/copies.hpp>

#include <algorithm>
#include <memory>

namespace ferry::detail {
namespace {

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

class saved_global_array final : public saved_array {
 public:
  saved_global_array(const io_service& io, const global_view& array)
      : io_(io), array_(array), shape_(global_state::of(array).shape) {}

  [[nodiscard]] std::vector<std::size_t> extents() const override {
    const auto own = std::span(array_.chosen.counts).last(shape_.rank);
    return {own.begin(), own.end()};
  }

  /// MPI-IO is left out on NFS: it may lock the whole file, and would wait for this process's own lock.
  void write_shares(const file_job& job) override {
    constexpr auto write = file_op::action::write_share;
    if (job.sharing == page_sharing::by_file_system) return move_elements(io_, write, job, array_);
    const std::vector<target> owners = global_state::of(array_).owners();
    if (job.sharing == page_sharing::with_locks) return ask_targets(io_, owners, {write, job}, array_);
    for (const target owner : owners) ask_targets(io_, {owner}, {write, job}, array_);
  }

  void write_through_hdf5(hdf5_save& save) override {
    byte_buffer staged;
    for (std::size_t part = 0; part < shape_.part_count(); ++part) {
      const file_share share({shape_, array_.chosen}, save.storage(), part);
      for (std::size_t number = 0; number < share.box_count(); ++number) {
        const box elements = share.box_at(number);
        const point counts = selection_of(elements).counts;
        staged.resize(elements.size() * shape_.element_size);
        io_.global.arrays.read(slice_of(array_, shape_.rank, selection_of(elements)),
                               {staged.data(), counts, dense_pitches(counts, shape_.element_size)});
        save.write(elements, staged.data());
      }
    }
  }

 private:
  const io_service& io_;
  const global_view& array_;
  const geometry& shape_;
};

void save_global(const io_service& io, const file_job& job, const global_view& array) {
  saved_global_array saved(io, array);
  carry_out_save(job, saved);
}

global_view load_global(const io_service& io, const file_job& job, std::span<const target> owners,
                        const array_request& wanted) {
  const opened_array opened = open_to_load(job, wanted.rank);
  point extents{1, 1, 1};
  std::ranges::copy_backward(opened.extents, extents.end());
  scoped_array loaded(allocate_global(owners, extents, wanted));
  move_elements(io, file_op::action::read_share, opened.job, loaded.view());
  return loaded.release();
}

/// Returns when this thread's earlier calls and copies have written the array.
file_job prepare_save(const io_service& io, const array_file& file, const global_view& array) {
  global_state::of(array);
  file_job job = job_to_save(file);
  io.global.background.await_earlier_uses(std::array{use_of(array, access::read)});
  complete_writes();
  return job;
}

}  // namespace

void save_array(const array_file& file, const global_view& array) {
  const io_service& io = service_of<io_service>();
  const file_job job = prepare_save(io, file, array);
  const auto save = [&] { save_global(io, job, array); };
  future_access::make<void>(start_in_turn(io, job, save, array), take_reply<void>).get();
}

completion* start_save(const array_file& file, const global_view& array) {
  const io_service& io = service_of<io_service>();
  const file_job job = prepare_save(io, file, array);
  const auto snapshot = std::make_shared<scoped_array>(allocate_like(array));
  copy_global({.global = array}, {.global = snapshot->view()});
  return start_in_turn(io, job, [&io, job, snapshot] {
    const scoped_array freed_before_the_future_is_ready(snapshot->release());
    save_global(io, job, freed_before_the_future_is_ready.view());
  });
}

global_view load_array(const array_file& file, std::span<const target> owners, const array_request& wanted) {
  const io_service& io = service_of<io_service>();
  const file_job job = job_to_load(file);
  global_view loaded;
  const auto load = [&] { loaded = load_global(io, job, owners, wanted); };
  future_access::make<void>(start_in_turn(io, job, load), take_reply<void>).get();
  return loaded;
}

}  // namespace ferry::detail
