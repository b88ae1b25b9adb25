// The way into MPI for the layers above. It needs no MPI header, and exists in builds without MPI too.
#pragma once

#include "transport/mpi/mpi_file.hpp"
#include "transport/transport.hpp"

#include <cstdint>
#include <memory>
#include <type_traits>
#include <vector>

namespace ferry::detail {

/// A private communicator over the processes of a job. Destroying it finalises MPI if that is ferry's to do.
class mpi_job {
 public:
  /// Whether this build has MPI.
  static bool is_built_in() noexcept;

  /// Joins the job that a launcher started, initialising MPI unless the program has.
  static std::unique_ptr<mpi_job> join_world();

  /// Joins over a communicator of the program, given as the bits of its handle.
  static std::unique_ptr<mpi_job> join(std::uintptr_t communicator);

  mpi_job() = default;
  mpi_job(const mpi_job&) = delete;
  mpi_job& operator=(const mpi_job&) = delete;
  virtual ~mpi_job() = default;

  [[nodiscard]] virtual int rank() const noexcept = 0;
  [[nodiscard]] virtual int size() const noexcept = 0;

  /// Whether MPI takes addresses of CUDA devices.
  [[nodiscard]] virtual bool is_cuda_aware() const noexcept = 0;

  /// Collective: every rank's `own`, by rank.
  template <class T>
  std::vector<T> gather(const T& own) {
    static_assert(std::has_unique_object_representations_v<T>);
    std::vector<T> all(static_cast<std::size_t>(size()));
    gather_bytes(&own, all.data(), sizeof(T));
    return all;
  }

  /// Collective. The transport must be destroyed before the job.
  virtual std::unique_ptr<transport> make_transport() = 0;

  /// Whether `open_file` will work with that path, beside the transport. Both are thread-safe.
  [[nodiscard]] virtual bool can_open_file(const std::string& path) const = 0;
  [[nodiscard]] virtual std::unique_ptr<mpi_file> open_file(const mpi_file::request& wanted) const = 0;

  /// Makes the destructor finalise MPI even though the program initialised it: this rank never returns to it.
  virtual void finalise_at_end() noexcept = 0;

  /// After a death, Open MPI's `MPI_Finalize` sometimes waits for the dead rank for ever.
  virtual void never_finalise() noexcept = 0;

  /// Ends every process of the job.
  virtual void abort() noexcept = 0;

 private:
  virtual void gather_bytes(const void* own, void* all, std::size_t size) = 0;
};

}  // namespace ferry::detail
