#pragma once

#include "global/service.hpp"
#include "io/file_job.hpp"

namespace ferry::detail {

/// What a save or a load needs of its process.
struct io_parts {
  messenger& messages;
  array_accessor& arrays;
  background_ops& background;
  mpi_job* mpi;  ///< Null unless the job runs over MPI.
};

/// A target's share of a save or a load. Without the runtime's lock.
void run_file_op(const io_parts& parts, int sender, const file_op& operation, const std::vector<global_view>& views);

/// A process's part in parallel files. Their work runs on the background threads of global arrays.
class io_service final : public service {
 public:
  explicit io_service(runtime_context& runtime)
      : parts{runtime.messages, runtime.get<global_service>().arrays, runtime.get<global_service>().background,
              runtime.job.mpi} {
    parts.background.serve<file_op>(runtime.services, std::bind_front(run_file_op, parts));
  }

  const io_parts parts;
};

}  // namespace ferry::detail
