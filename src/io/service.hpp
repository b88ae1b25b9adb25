#pragma once

#include "global/service.hpp"
#include "io/file/posix_file.hpp"

namespace ferry::detail {

/// How targets keep from undoing each other's writes to a page of the file that they share.
enum class page_sharing : std::uint8_t { by_file_system, with_locks, in_turn };

/// What the targets are told of a save or a load.
struct file_job {
  std::string task;  ///< As in "load 'a.npy'", for messages.
  std::string path;
  std::string draft;  ///< For a save: a file that is there until the save ends, or another takes over.
  std::string dataset;
  number_type type;
  element_storage storage;
  std::optional<file_stamp> stamp;                      ///< For a load.
  bool is_collective = false;                           ///< Through MPI-IO.
  page_sharing sharing = page_sharing::by_file_system;  ///< Always that in a collective job.
};

/// A remote operation: the receiver does its share of a save or a load. The last two actions take a global array's
/// view.
struct file_op {
  static constexpr message_type type{192, urgency::prompt};
  enum class action : std::uint8_t { check_file, sync_file, write_share, read_share };

  action what;
  file_job job;
  request_number request = no_request;
};

/// Makes a `ferry::error` of a `file_fault`.
template <class Work>
auto naming_the_task(const std::string& task, const Work& work) {
  try {
    return work();
  } catch (const file_fault& fault) {
    throw make_error("cannot ", task, ": ", fault.what());
  }
}

/// Writes elements as the job's `sharing` asks, and starts them on their way to the disk.
void write_stretch(const file_job& job, const posix_file& file, std::uint64_t offset, bytes_view bytes);

/// A process's part in parallel files. Their work runs on the background threads of global arrays.
class io_service final : public service {
 public:
  explicit io_service(runtime_context& runtime) : global(runtime.get<global_service>()), mpi(runtime.job.mpi) {
    global.background.serve<file_op>(runtime.services, std::bind_front(&io_service::do_share, this));
  }

  /// For a target. Throws `file_fault` unless it is the file that the job's sender has. Needs no lock.
  [[nodiscard]] posix_file open_file(const file_job& job) const;

  global_service& global;
  mpi_job* const mpi;  ///< Null unless the job runs over MPI.

 private:
  /// A target's share of a save or a load. Without the runtime's lock.
  void do_share(int sender, const file_op& operation, const std::vector<global_view>& views) const;
};

}  // namespace ferry::detail
