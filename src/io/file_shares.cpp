// A target's part in a save or a load.
#include "base/machine.hpp"
#include "io/file/file_locks.hpp"
#include "io/hdf5/hdf5.hpp"
#include "io/service.hpp"
#include "io/shares.hpp"
#include "transport/mpi/mpi_job.hpp"

#include <fcntl.h>

namespace ferry::detail {
namespace {

/// Moves the boxes of one share between the file and the array.
class share_transfer {
 public:
  share_transfer(const io_service& io, const file_job& job, const global_view& array, std::size_t part)
      : io_(io), job_(job), array_(array), shape_(global_state::of(array).shape), share_(share_of(part)) {}

  void write(int sender) {
    const std::unique_ptr<mpi_file> together = open_together(sender, true);
    const posix_file file = io_.open_file(job_);
    for (std::size_t number = 0; number < share_.box_count(); ++number) {
      const box elements = share_.box_at(number);
      const std::span<std::byte> direct = in_own_part(elements);
      if (direct.empty()) io_.global.arrays.read(slice_at(elements), stage(elements));
      const bytes_view bytes = direct.empty() ? staged_.view() : direct;
      const std::uint64_t offset = offset_of(elements);
      if (together) {
        together->write_at_all(offset, bytes);
        file.start_sync(offset, bytes.size());
      } else {
        write_stretch(job_, file, offset, bytes);
      }
    }
    together ? together->close() : file.sync();
  }

  void read(int sender) {
    const std::unique_ptr<mpi_file> together = open_together(sender, false);
    const posix_file file = io_.open_file(job_);
    const auto decoder = job_.storage.needs_hdf5 ? open_hdf5_dataset(job_.path, job_.dataset, job_.type) : nullptr;
    for (std::size_t number = 0; number < share_.box_count(); ++number) {
      const box elements = share_.box_at(number);
      const std::span<std::byte> direct = in_own_part(elements);
      const local_elements staged = direct.empty() ? stage(elements) : local_elements();
      const std::span<std::byte> bytes = direct.empty() ? std::span(staged.data, staged_.size()) : direct;
      if (decoder) {
        decoder->read(elements, bytes.data());
      } else {
        together ? together->read_at_all(offset_of(elements), bytes) : file.read_at(offset_of(elements), bytes);
      }
      make_native(bytes, job_.type, job_.storage.is_swapped);
      if (direct.empty()) io_.global.arrays.write(staged, slice_at(elements));
    }
    if (together) together->close();
    static_cast<void>(io_.open_file(job_));
  }

 private:
  [[nodiscard]] file_share share_of(std::size_t part) const { return {{shape_, array_.chosen}, job_.storage, part}; }

  /// Null unless the job is collective. It comes before all that may fail, since the others wait for it.
  [[nodiscard]] std::unique_ptr<mpi_file> open_together(int sender, bool writes) const {
    if (!job_.is_collective) return nullptr;
    mpi_file::request wanted{.path = job_.path, .writes = writes, .initiator = sender};
    for (std::size_t part = 0; part < shape_.part_count(); ++part) {
      wanted.ranks.push_back(global_state::of(array_).rank_of(part));
      wanted.rounds = std::max(wanted.rounds, share_of(part).box_count());
    }
    return io_.mpi->open_file(wanted);
  }

  [[nodiscard]] std::uint64_t offset_of(const box& elements) const noexcept {
    return job_.storage.offset + share_.position_of(elements) * shape_.element_size;
  }

  [[nodiscard]] global_view slice_at(const box& elements) const {
    const selection in_file = selection_of(elements);
    return slice_of(array_, shape_.rank, {share_.reordered(in_file.offsets), share_.reordered(in_file.counts)});
  }

  /// Empty unless this process has the elements just as the file does.
  [[nodiscard]] std::span<std::byte> in_own_part(const box& elements) const {
    if (!share_.is_own()) return {};
    const local_elements own = own_part_of(slice_at(elements), false);
    const point dense = dense_pitches(own.extents, shape_.element_size);
    for (std::size_t along = 0; along < point_rank; ++along) {
      if (own.extents[along] != 1 && own.pitches[along] != dense[along]) return {};
    }
    return {own.data, elements.size() * shape_.element_size};
  }

  /// Room for the elements as the file has them.
  local_elements stage(const box& elements) {
    const point counts = selection_of(elements).counts;
    staged_.resize(elements.size() * shape_.element_size);
    return {staged_.data(), share_.reordered(counts), share_.reordered(dense_pitches(counts, shape_.element_size))};
  }

  const io_service& io_;
  const file_job& job_;
  const global_view& array_;
  const geometry& shape_;
  file_share share_;
  byte_buffer staged_;
};

}  // namespace

posix_file io_service::open_file(const file_job& job) const {
  std::optional<posix_file> file = posix_file::open_if_there(job.path, job.stamp ? O_RDONLY : O_RDWR);
  if (file && (job.stamp ? file->stamp() == *job.stamp : posix_file::open_if_there(job.draft, O_RDONLY).has_value())) {
    return std::move(*file);
  }
  throw file_fault("target ", global.messages.peers.own_rank(), " on ", host_name(), " sees ",
                   file ? "another file" : "no file",
                   " there. Use a file system that all the targets share, and let nothing else change the file");
}

void write_stretch(const file_job& job, const posix_file& file, std::uint64_t offset, bytes_view bytes) {
  if (job.sharing == page_sharing::with_locks) {
    write_with_pages_locked(file, offset, bytes);
  } else {
    file.write_at(offset, bytes);
  }
  file.start_sync(offset, bytes.size());
}

void io_service::do_share(int sender, const file_op& operation, const std::vector<global_view>& views) const {
  using enum file_op::action;
  const file_job& job = operation.job;
  const auto own_share = [&] {
    const global_view& array = views.at(0);
    const std::optional<std::size_t> part = global.arrays.own_part(global_state::of(array));
    if (!part) throw_corrupt("it asks for a share of another's array");
    return share_transfer(*this, job, array, *part);
  };
  try {
    naming_the_task(job.task, [&] {
      if (operation.what == check_file) static_cast<void>(open_file(job));
      if (operation.what == sync_file) open_file(job).sync();
      if (operation.what == write_share) own_share().write(sender);
      if (operation.what == read_share) own_share().read(sender);
    });
  } catch (const mpi_file::failure& failure) {
    throw make_error("cannot ", job.task, ": ", failure.what());
  }
}

}  // namespace ferry::detail
