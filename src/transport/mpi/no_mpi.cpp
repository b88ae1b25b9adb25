// Takes the place of this folder's other sources in a build without MPI.
#include "base/text.hpp"
#include "transport/mpi/mpi_job.hpp"

namespace ferry::detail {

bool mpi_job::is_built_in() noexcept { return false; }

std::unique_ptr<mpi_job> mpi_job::join_world() {
  throw make_error("this program's ferry was built without MPI. Install MPI's development package and rebuild ferry");
}

std::unique_ptr<mpi_job> mpi_job::join(std::uintptr_t /*communicator*/) { return join_world(); }

}  // namespace ferry::detail
